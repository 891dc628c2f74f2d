import { defaultPolicy } from '../../../shared/policy/defaults.ts';
import { previewPlan } from '../../../shared/run/preview.ts';
import { addCluster } from '../../support/memory/cluster.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { selector, specOf } from '../../support/memory/specs.ts';

export function world({ preset = 'staging', hosts = 0, ...size } = {}) {
  const s = memoryServices({ hosts, policy: defaultPolicy(preset) });
  return { s, cluster: addCluster(s, size) };
}

export const pods = (instances, more = {}) => ({
  targets: [selector({ instances }, { cluster: 'prod', namespace: 'shop', ...more })],
});
export const node = (name) => ({
  targets: [selector({ instances: 1 }, { cluster: 'prod', app: undefined, nodes: [name] })],
});
export const only = (type, durationMs = 20_000, args = {}) => ({ steps: [[{ type, args, durationMs }]] });
export const preview = (s, ...changes) => previewPlan(s, specOf(Object.assign({}, ...changes)));
export const refusal = async (s, ...changes) => (await preview(s, ...changes)).refusal;
export const evidence = (view) => view.steps[0].hosts[view.targets[0].id];

export async function until(s, holds) {
  for (let waited = 0; !holds(); waited++) {
    if (waited > 6000) throw new Error(`Never: ${holds}`);
    await s.clock.sleep(50);
  }
}
