const BARS = '▁▂▃▄▅▆▇█';

/** The whole series, scaled from zero so that noise does not look like a swing. A squeezed one keeps its extremes. */
export function sparkline(values: number[], { width = 40, top = 0 } = {}): string {
  const each = Math.ceil(values.length / width);
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const farther = (a: number, b: number): number => (Math.abs(b - mean) > Math.abs(a - mean) ? b : a);
  const shown = values.flatMap((_, at) => (at % each === 0 ? [values.slice(at, at + each).reduce(farther)] : []));
  const low = Math.min(0, ...shown);
  const range = Math.max(top, ...shown) - low || 1;
  return shown.map((value) => BARS[Math.round(((value - low) / range) * (BARS.length - 1))]).join('');
}
