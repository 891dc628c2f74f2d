import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type Block, type Cell, stepSection } from '../../shared/report/content.ts';
import { trafficSections } from '../../shared/report/traffic.ts';
import { counted, describeFaults, effectProven, isClean } from '../../shared/report/words.ts';
import type { RunView } from '../../shared/run/run.ts';
import { formatDuration, SECOND } from '../../shared/units/duration.ts';
import { Card } from '../ui/layout.tsx';
import { Table } from '../ui/table.tsx';

const FIRST_ROWS = 25;

export function CellText({ of: cell }: { of: Cell }): VNode {
  return typeof cell === 'string' ? <span>{cell}</span> : <span class={cell.tone}>{cell.text}</span>;
}

/** How far the latest step has come. */
export function liveTiles({ steps, plan, mode }: RunView): [string, ComponentChildren, ComponentChildren?][] {
  const step = steps.at(-1);
  const planned = step && plan?.steps[step.index];
  if (!step || !planned) return [];
  const hosts = Object.values(step.hosts).filter(({ watcher }) => !watcher);
  const heldMs = Math.min(
    planned.durationMs,
    Math.max(0, step.liveAt === undefined ? 0 : (step.stoppedAt ?? Date.now()) - step.liveAt),
  );
  const clean = hosts.filter(isClean).length;
  const breached = step.checks.filter(({ state }) => state === 'breached').length;
  const held = step.checks.filter(({ state }) => state === 'held').length;
  return [
    [
      `Step ${step.index + 1} of ${plan.steps.length}`,
      `${formatDuration(Math.floor(heldMs / SECOND) * SECOND)} of ${formatDuration(planned.durationMs)}`,
      <progress aria-label="Time held" value={heldMs} max={planned.durationMs} />,
    ],
    [
      'Effect proven',
      `${hosts.filter(effectProven).length} of ${counted(hosts.length, 'target')}`,
      mode === 'observe' ? 'Observing, with no fault' : planned.faults.map(({ type }) => type).join(' + '),
    ],
    [
      'Assertions',
      breached > 0 ? <span class="bad">{breached} breached</span> : `${held} of ${step.checks.length} holding`,
      'A breach undoes the fault',
    ],
    [
      'Confirmed clean',
      `${clean} of ${counted(hosts.length, 'target')}`,
      step.stoppedAt ? 'The revert was sent' : 'Checked after the revert',
    ],
  ];
}

/** Rows that say something bad come first, so that none hides among a thousand good ones. */
export function Evidence({ label, head, rows }: Extract<Block, { kind: 'table' }> & { label: string }): VNode {
  const [all, setAll] = useState(false);
  const trouble = (row: Cell[]): number =>
    row.filter((cell) => typeof cell !== 'string' && cell.tone !== 'good').length;
  const shown = rows.toSorted((a, b) => trouble(b) - trouble(a)).slice(0, all ? undefined : FIRST_ROWS);
  return (
    <>
      <Table
        label={label}
        head={head}
        rows={shown.map((row, at) => [String(at), ...row.map((cell, column) => <CellText key={column} of={cell} />)])}
      />
      {shown.length < rows.length && (
        <div class="pager">
          <button type="button" onClick={() => setAll(true)}>
            Show all {rows.length}
          </button>
        </div>
      )}
    </>
  );
}

/** Each step as the report has it, and then those that have not begun. */
export function Steps({ run }: { run: RunView }): VNode {
  const later = (run.plan?.steps ?? []).slice(run.steps.length);
  return (
    <>
      {[...run.steps.map((step) => stepSection(run, step)), ...trafficSections(run)].map(({ title, blocks }) => (
        <Card key={title} title={title}>
          {blocks.map((block, at) =>
            block.kind === 'table' ? (
              <Evidence key={at} label={`${title}: ${block.head[0]}`} {...block} />
            ) : (
              block.kind === 'text' && (
                <p key={at} class="padded muted">
                  {block.text}
                </p>
              )
            ),
          )}
        </Card>
      ))}
      {later.length > 0 && (
        <Card title={run.verdict ? 'Steps that never began' : 'Steps to come'}>
          <ol class="list">
            {later.map(({ faults, durationMs, targetIds }, at) => (
              <li key={at}>
                {run.steps.length + at + 1}. <code>{describeFaults(faults)}</code> for {formatDuration(durationMs)} on{' '}
                {counted(targetIds.length, 'target')}
              </li>
            ))}
          </ol>
        </Card>
      )}
    </>
  );
}
