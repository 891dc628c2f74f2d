import { MINUTE } from '../../units/index.ts';
import { type Draft, effect } from '../draft.ts';
import type { Fields } from '../fields.ts';
import { readObject } from '../kubernetes.ts';
import { faultKind, placeFault } from './faults.ts';
import { readCron, readSchedule } from './schedule.ts';
import type { Context } from './selector.ts';
import { readStatusCheck } from './status-check.ts';
import { readWorkflow } from './workflow.ts';

function readSpec(kind: string, spec: Fields, context: Context): void {
  const { draft } = context;
  if (kind === 'Workflow') readWorkflow(spec, context);
  else if (kind === 'StatusCheck') {
    draft.observeOnly = true;
    draft.place([effect('noop')], [draft.host()], 0, readStatusCheck(spec, draft) ?? MINUTE);
  } else if (kind === 'Schedule') {
    draft.schedule = readSchedule(spec, draft);
    const type = spec.need('type');
    readSpec(type, spec.at(type === 'Workflow' ? 'workflow' : faultKind(type).key), context);
  } else {
    // Before version 2, a fault held its own schedule.
    if (spec.has('scheduler')) draft.schedule = { cron: readCron(spec.at('scheduler').need('cron'), draft) };
    placeFault(kind, spec, context);
  }
}

export function readMeshResource(root: Fields, draft: Draft): void {
  const metadata = readObject(root, draft);
  const annotations = metadata.at('annotations');
  if (['experiment.chaos-mesh.org/pause', 'workflow.chaos-mesh.org/abort'].some((key) => annotations.flag(key))) {
    draft.observeOnly = true;
    draft.change('The source is paused or aborted, so this injects nothing until you remove "mode: observe".');
  }
  annotations.skip(...annotations.keys());
  readSpec(root.need('kind'), root.at('spec'), { draft, namespace: metadata.text('namespace') });
}
