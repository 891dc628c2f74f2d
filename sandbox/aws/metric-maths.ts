import { max, mean, min, sum } from 'simple-statistics';
import type { Series } from './metric-store.ts';
import { AwsError, unsupported } from './service.ts';

/** A constant, or a series. */
type Value = number | Series;
type Combine = (a: number, b: number) => number;

export interface MathsContext {
  seriesOf(id: string): Series;
  /** The start of every period that was asked for. */
  periods(): number[];
}

/** From the loosest binding to the tightest. */
const OPERATORS: Record<string, Combine>[] = [
  {
    '<': (a, b) => Number(a < b),
    '<=': (a, b) => Number(a <= b),
    '>': (a, b) => Number(a > b),
    '>=': (a, b) => Number(a >= b),
    '==': (a, b) => Number(a === b),
    '!=': (a, b) => Number(a !== b),
  },
  { '+': (a, b) => a + b, '-': (a, b) => a - b },
  { '*': (a, b) => a * b, '/': (a, b) => a / b },
];
const AGGREGATES: Record<string, (values: number[]) => number> = { SUM: sum, AVG: mean, MIN: min, MAX: max };

const valueAt = (value: Value | undefined, at: number): number | undefined =>
  typeof value === 'number' ? value : value?.get(at);

/** A point for each time that one of the inputs has. A result that is no number, as from a division by 0, is dropped. */
function pointwise(inputs: Value[], compute: (at: number) => number | undefined): Value {
  const series = inputs.filter((input) => typeof input !== 'number');
  if (series.length === 0) return compute(0) ?? Number.NaN;
  const times = new Set(series.flatMap((one) => [...one.keys()]));
  return new Map(
    [...times].map((at) => [at, compute(at) ?? Number.NaN] as const).filter(([, n]) => Number.isFinite(n)),
  );
}

/** In CloudWatch's arithmetic, a point that only one side has meets a 0. */
function combine(a: Value, b: Value, operator: Combine): Value {
  return pointwise([a, b], (at) => operator(valueAt(a, at) ?? 0, valueAt(b, at) ?? 0));
}

/** Arithmetic, comparisons, ABS, FILL with a value, IF, and SUM, AVG, MIN or MAX of a list. */
export function evaluateMaths(expression: string, context: MathsContext): Series {
  const tokens: string[] = expression.match(/\d*\.?\d+|\w+|[<>=!]=|\S/g) ?? [];
  const invalid = (): AwsError => new AwsError('ValidationError', `Error in expression '${expression}'`);
  const take = (token: string): boolean => tokens[0] === token && tokens.shift() !== undefined;

  function expect(token: string): void {
    if (!take(token)) throw invalid();
  }

  function binary(level = 0): Value {
    const operators = OPERATORS[level];
    if (!operators) return operand();
    let left = binary(level + 1);
    while (Object.hasOwn(operators, tokens[0] ?? '')) {
      const operator = operators[tokens.shift() ?? ''] as Combine;
      left = combine(left, binary(level + 1), operator);
    }
    return left;
  }

  function list(closing: string): [Value, ...Value[]] {
    const values: [Value, ...Value[]] = [binary()];
    while (take(',')) values.push(binary());
    expect(closing);
    return values;
  }

  function operand(): Value {
    if (take('-')) return combine(0, operand(), (a, b) => a - b);
    if (take('(')) return list(')')[0];
    const token = tokens.shift() ?? '';
    if (/^[\d.]/.test(token)) return Number(token);
    if (/^[a-z]/.test(token)) return context.seriesOf(token);
    if (!/^[A-Z]/.test(token)) throw invalid();
    return call(token);
  }

  function call(name: string): Value {
    const aggregate = AGGREGATES[name];
    if (aggregate && take('(') && take('[')) {
      const inputs = list(']');
      expect(')');
      return pointwise(inputs, (at) => aggregate(inputs.flatMap((input) => valueAt(input, at) ?? [])));
    }
    if (!['ABS', 'FILL', 'IF'].includes(name) || !take('(')) throw unsupported(`${name} in '${expression}'`);
    const [first, second, third] = list(')');
    if (name === 'ABS') return combine(first, 0, Math.abs);
    if (second === undefined) throw invalid();
    if (name === 'IF') return pointwise([first], (at) => valueAt(valueAt(first, at) ? second : third, at));
    return pointwise(
      [new Map(context.periods().map((at) => [at, 0]))],
      (at) => valueAt(first, at) ?? valueAt(second, at),
    );
  }

  const result = binary();
  if (tokens.length > 0 || typeof result === 'number') throw invalid();
  return result;
}
