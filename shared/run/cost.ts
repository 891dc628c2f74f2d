import { pollIntervalMs } from '../checks/watch.ts';
import type { Template } from '../template/template.ts';
import type { PlannedStep } from './run.ts';

/** List prices in us-east-1, in dollars, before free tiers. */
export const PRICES = {
  transition: 0.025 / 1000,
  lambdaGbSecond: 0.0000133334,
  lambdaRequest: 0.2 / 1e6,
  s3Write: 0.005 / 1000,
  s3Read: 0.0004 / 1000,
  metricRead: 0.01 / 1000,
  tableWrite: 0.625 / 1e6,
  tableRead: 0.125 / 1e6,
} as const;

/** From the calls that a run makes when all goes well. */
export function estimateCost(spec: Template, steps: PlannedStep[]): number {
  const billed = spec.metrics.filter(({ source }) => source.kind !== 'replay');
  const metricPollMs = pollIntervalMs({ ...spec, metrics: billed });
  const ofStep = ({ durationMs, targetIds }: PlannedStep): number => {
    const seconds = durationMs / 1000;
    const metricReads = (durationMs / metricPollMs + 6) * billed.length;
    return (
      20 * PRICES.transition +
      (seconds + 20) * 0.25 * PRICES.lambdaGbSecond +
      (seconds / 2 + seconds / 10 + 30 + 4 * targetIds.length) * PRICES.s3Write +
      (2 * seconds + 10) * targetIds.length * PRICES.s3Read +
      metricReads * PRICES.metricRead +
      (seconds / 4 + 60) * PRICES.tableWrite +
      (2 * seconds + 100) * PRICES.tableRead
    );
  };
  const replaySeconds = steps.reduce((sum, { durationMs }) => sum + durationMs + spec.restMs, spec.baselineMs) / 1000;
  const ofReplaySecond = 0.5 * PRICES.lambdaGbSecond + 2 * PRICES.s3Write + 5 * PRICES.s3Read + 3 * PRICES.tableWrite;
  const ofReplay = spec.traffic ? replaySeconds * ofReplaySecond : 0;
  return steps.reduce((sum, step) => sum + ofStep(step), 10 * PRICES.transition + ofReplay);
}
