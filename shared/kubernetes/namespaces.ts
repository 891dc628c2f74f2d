import type { Policy } from '../policy/policy.ts';
import type { Namespace } from '../ports/kubernetes.ts';
import { refused } from '../run/outcomes.ts';
import type { Outcome } from '../run/run.ts';
import { hasOptedIn, OPT_IN_TAG, optInWords } from '../targets/rules.ts';
import type { Template } from '../template/template.ts';

/** No label and no policy opts these in. */
export const FORBIDDEN_NAMESPACES: string[] = ['kube-system', 'kube-public', 'monitoring', 'logging'];

export function isOffLimits(name: string, policy: Policy | undefined): boolean {
  return FORBIDDEN_NAMESPACES.includes(name) || (policy?.protectedNamespaces.includes(name) ?? false);
}

/** Why the pods of this namespace may not be touched. */
export function namespaceRefusal(
  policy: Policy,
  mode: Template['mode'],
  { cluster, namespaces }: { cluster: string; namespaces: Namespace[] },
  name: string,
): Outcome | undefined {
  if (isOffLimits(name, policy)) return refused('protected', `Pods in the namespace ${name} are never targets`);
  const found = namespaces.find((namespace) => namespace.name === name);
  if (!found) return refused('no-targets', `The cluster ${cluster} has no namespace ${name}`);
  if (hasOptedIn(found.labels, mode)) return undefined;
  const remedy = `Opt it in with: kubectl label namespace ${name} ${OPT_IN_TAG}=inject`;
  return refused('not-opted-in', `The namespace ${name} of ${cluster} lacks the label ${optInWords(mode)}. ${remedy}`);
}
