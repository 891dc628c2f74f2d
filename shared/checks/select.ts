/**
 * The quantile of simple-statistics, which a backtest would wait for most of the time. This one reorders the values
 * instead of copying them, and its inner loop has no branch for noisy data to mispredict.
 */
export function selectQuantile(values: Float64Array, share: number): number {
  const rank = (values.length - 1) * share;
  const at = Math.floor(rank);
  for (let [from, to] = [0, values.length]; to - from > 1;) {
    const pivot = values[(from + to) >>> 1] as number;
    const below = moveAhead(values, from, to, pivot, 0);
    // With nothing below the pivot, setting its equals aside is what makes progress.
    const edge = below > from ? below : moveAhead(values, from, to, pivot, 1);
    if (at >= edge) from = edge;
    else if (below > from) to = edge;
    else break;
  }
  const low = values[at] as number;
  if (rank === at) return low;
  let next = Infinity;
  for (let index = at + 1; index < values.length; index++) {
    if ((values[index] as number) < next) next = values[index] as number;
  }
  return low + (rank - at) * (next - low);
}

/** Moves the values that are below the pivot to the start of the range, and gives where they end. */
function moveAhead(values: Float64Array, from: number, to: number, pivot: number, withEquals: 0 | 1): number {
  let end = from;
  for (let index = from; index < to; index++) {
    const value = values[index] as number;
    values[index] = values[end] as number;
    values[end] = value;
    end += withEquals ? +!(value > pivot) : +(value < pivot);
  }
  return end;
}
