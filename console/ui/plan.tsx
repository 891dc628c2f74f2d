import type { VNode } from 'preact';
import { counted, describeFaults, shortNumber } from '../../shared/report/words.ts';
import { formatDuration } from '../../shared/units/duration.ts';
import type { Output } from '../api.ts';
import { Notice } from './layout.tsx';
import { Table } from './table.tsx';

const MOST_TARGETS = 10;

/** What a run would do if it started now. */
export function PlanView({ of: { spec, plan, refusal } }: { of: Output<'plan'> }): VNode {
  return (
    <div class="stack tight">
      {refusal && (
        <Notice tone="warn">
          <strong>A run would be refused now.</strong> {refusal.reason}
        </Notice>
      )}
      {plan && (
        <>
          <ol class="plain-list">
            {plan.steps.map(({ faults, durationMs, targetIds, radiusPercent }, at) => (
              <li key={at}>
                <code>{describeFaults(faults)}</code> for {formatDuration(durationMs)} on{' '}
                {counted(targetIds.length, 'target')} ({shortNumber(radiusPercent)}% of the service)
              </li>
            ))}
          </ol>
          <Table
            label="Planned targets"
            head={['Target', 'App', 'Zone']}
            rows={plan.targets.slice(0, MOST_TARGETS).map(({ id, app, zone }) => [id, <code>{id}</code>, app, zone])}
          />
          <p class="muted">
            {plan.targets.length > MOST_TARGETS && `And ${plan.targets.length - MOST_TARGETS} more. `}
            {!spec.seed && plan.controls.length > 0 && 'Each run draws its own sample. '}
            {spec.mode === 'observe' && 'It only observes, and injects nothing. '}
            It takes up to {formatDuration(plan.durationMs)} plus recovery, and costs about $
            {Number(plan.estimatedCostUsd.toPrecision(2))}.
          </p>
        </>
      )}
    </div>
  );
}
