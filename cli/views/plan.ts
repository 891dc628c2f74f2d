import type { Calls } from '../../shared/api/routes.ts';
import { describeCheck, describeGuard } from '../../shared/checks/words.ts';
import { counted, describeFaults, shortNumber } from '../../shared/report/words.ts';
import type { Plan } from '../../shared/run/run.ts';
import type { Template } from '../../shared/template/template.ts';
import { isGenerated } from '../../shared/traffic/experiment/protocol.ts';
import { formatRequest, isWriteRequest } from '../../shared/traffic/experiment/request-spec.ts';
import { formatDuration } from '../../shared/units/duration.ts';
import { style } from '../output.ts';
import { columns, section, table } from '../table.ts';

function checkLines({ guards, assertions, rollback }: Template): string[] {
  const rows = [
    ...guards.map((guard) => ['guard', describeGuard(guard)]),
    ...assertions.map((check) => ['assertion', describeCheck(check)]),
    ...rollback.postVerify.map((check) => ['afterwards', describeCheck(check, 'postVerify')]),
  ];
  if (rows.length === 0) return [style.yellow('None: nothing stops the fault early, and the run cannot pass.')];
  return [...columns(rows), `All must hold again within ${formatDuration(rollback.recoverWithinMs)} of the revert.`];
}

function trafficLines({ traffic, mode }: Template, { replay }: Plan): string[] {
  if (!traffic || !replay) return [];
  if (isGenerated(traffic)) {
    const writeNote = style.yellow(mode === 'observe' ? ' (a write, skipped in observe mode)' : ' (a write)');
    return section('Traffic', [
      `${shortNumber(traffic.rate)}/s from ${replay.host.id}, with a timeout of ${formatDuration(traffic.timeoutMs)}`,
      ...traffic.requests.map((request) => formatRequest(request) + (isWriteRequest(request) ? writeNote : '')),
    ]);
  }
  const pace = traffic.rate ? `${shortNumber(traffic.rate)}/s` : `${traffic.speed ?? 1}x its pace`;
  const methods = traffic.allowWrites ? style.yellow('writes included') : 'reads only';
  return section('Traffic', [`${traffic.recording} to ${traffic.to} at ${pace}, from ${replay.host.id}; ${methods}`]);
}

function footprintLines(spec: Template, plan: Plan): string[] {
  const steps = plan.steps.map(({ faults, durationMs, targetIds, radiusPercent }, at) => [
    `${at + 1}.`,
    describeFaults(faults),
    `for ${formatDuration(durationMs)}`,
    `on ${counted(targetIds.length, 'target')} (${shortNumber(radiusPercent)}% of the service)`,
  ]);
  const targets = plan.targets.map(({ id, app, zone, address }) => [id, app, zone, address]);
  const sampled = !spec.seed && spec.targets.some(({ ids }) => !ids) && plan.controls.length > 0;
  const limits = plan.limits.map(({ name, words, exceeded }) => [
    name,
    exceeded ? style.red(`${words}: exceeded`) : words,
  ]);
  return [
    ...section('Targets', [
      ...table(['host', 'app', 'zone', 'address'], targets),
      ...(sampled ? [style.dim('Each run draws its own sample.')] : []),
    ]),
    ...section('Steps', columns(steps)),
    ...trafficLines(spec, plan),
    ...section('Locks', [plan.locks.join(', ')].filter(Boolean)),
    ...section('Limits', columns(limits)),
  ];
}

export function planLines({ spec, plan, refusal }: Calls['plan']['output']): string[] {
  const title = style.bold(spec.name ? `${spec.name} (${spec.id})` : spec.id);
  const cost = plan && `$${Number(plan.estimatedCostUsd.toPrecision(2))}`;
  return [
    spec.mode === 'observe' ? `${title}: observe only, nothing is injected` : title,
    ...(plan ? footprintLines(spec, plan) : []),
    ...section('Checks', checkLines(spec)),
    '',
    ...(plan ? [`Takes up to ${formatDuration(plan.durationMs)} plus recovery, and costs about ${cost}.`] : []),
    ...(refusal
      ? [`${style.red('A run would be refused now:')} ${refusal.reason} ${style.dim(`[${refusal.code}]`)}`]
      : []),
  ];
}
