import { findFault } from '../faults/catalogue.ts';
import type { Fault } from '../faults/fault.ts';
import type { Selector, Template } from '../template/template.ts';

type Place = 'host' | 'container' | 'pod' | 'node';

export interface Misfit {
  /** Indexes into the template's selectors. */
  selector: number;
  message: string;
  remedy: string;
}

const HOW_TO_SELECT: Record<Place, string> = {
  host: 'hosts',
  container: 'a container on each host, with container',
  pod: 'pods, with cluster and namespace',
  node: 'nodes, with cluster and kind: node',
};

export function placeOf({ cluster, namespace, container }: Selector): Place {
  if (cluster !== undefined) return namespace === undefined ? 'node' : 'pod';
  return container === undefined ? 'host' : 'container';
}

export function faultsOf({ steps }: Pick<Template, 'steps'>): Fault[] {
  return steps.flat().flatMap(({ type }) => findFault(type) ?? []);
}

/** Whether Run Command must reach the targets. Observing always puts an agent beside them. */
export function needsAgent(spec: Template): boolean {
  return spec.mode === 'observe' || faultsOf(spec).some(({ family }) => family !== 'kubernetes');
}

function placesFor(fault: Fault): Place[] {
  if (fault.via === 'api') return fault.kubernetes ? [fault.kubernetes] : ['host', 'node'];
  if (fault.only) return fault.only === 'machine' ? ['host', 'node'] : ['pod', 'container'];
  return ['host', 'container', 'pod', 'node'];
}

/** Where the faults and the selectors do not go together, whatever is running. */
export function misfitsOf(spec: Template): Misfit[] {
  const faults = faultsOf(spec);
  const evicting = faults.find(({ family }) => family === 'kubernetes');
  const early = faultsOf({ steps: spec.steps.slice(0, -1) }).find(({ family }) => family === 'kubernetes');
  return spec.targets.flatMap((chosen, selector) => {
    const place = placeOf(chosen);
    const misfit = (message: string, remedy: string): Misfit[] => [{ selector, message, remedy }];
    const wrong = faults.find((fault) => !placesFor(fault).includes(place));
    if (wrong) {
      const ways = placesFor(wrong).map((one) => HOW_TO_SELECT[one]);
      return misfit(`${wrong.type} cannot be aimed at a ${place}`, `Select ${ways.join('; or ')}.`);
    }
    if (early) {
      const remedy = 'Make it the last step, or move the later steps to another template.';
      return misfit(`${early.type} removes the pods that were planned, so no step can follow it`, remedy);
    }
    if (evicting && 'ramp' in chosen.amount) {
      return misfit(
        `${evicting.type} removes the pods that were planned, so it cannot ramp`,
        'Use instance or percent.',
      );
    }
    if (evicting && chosen.container !== undefined && faults.length === 1) {
      return misfit(`${evicting.type} takes the whole pod`, 'Remove "container", or use container-kill.');
    }
    return [];
  });
}
