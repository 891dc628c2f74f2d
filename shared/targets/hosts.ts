import type { Policy } from '../policy/policy.ts';
import type { Instance } from '../ports/fleet.ts';
import { refused, someOf } from '../run/outcomes.ts';
import type { Outcome } from '../run/run.ts';
import type { Selector, Template } from '../template/template.ts';
import { type Candidates, describeSelector, hasLabels, hasOptedIn, isProtected, optInWords } from './rules.ts';
import type { Target } from './target.ts';

export interface HostChoice {
  /** Every running host that has the opt-in tag. */
  fleet: Instance[];
  mode: Template['mode'];
  protectedTags: Policy['protectedTags'];
}

export function toTarget({ id, tags, zone, address = '' }: Instance): Target {
  return { id, app: tags.app ?? '', zone, address };
}

/** A bare name or id is Docker's. */
export function containerOf(written: string): NonNullable<Target['container']> {
  const id = written.replace(/^\w+:\/\//, '');
  return { runtime: written.startsWith('containerd://') ? 'containerd' : 'docker', id };
}

function matches(instance: Instance, selector: Selector): boolean {
  const { app, zone, ids } = selector;
  return (
    (app === undefined || instance.tags.app === app) &&
    (zone === undefined || instance.zone === zone) &&
    (ids === undefined || ids.includes(instance.id)) &&
    hasLabels(instance.tags, selector)
  );
}

export function hostCandidates(selector: Selector, { fleet, mode, protectedTags }: HostChoice): Candidates | Outcome {
  const wanted = describeSelector(selector);
  if (!wanted) return refused('empty-selector', 'A selector names no app, label, zone or id');
  const tagged = `the tag ${optInWords(mode)}`;
  const optedIn = fleet.filter((host) => hasOptedIn(host.tags, mode) && matches(host, selector));
  const allowed = optedIn.filter((host) => !isProtected(host, protectedTags));

  const missing = selector.ids?.filter((id) => !optedIn.some((host) => host.id === id)) ?? [];
  if (missing.length > 0) {
    return refused(
      'target-missing',
      `Named, but not running with ${tagged} and the rest of the selector: ${someOf(missing)}`,
    );
  }
  if (optedIn.length === 0) {
    return refused('no-targets', `No running host has ${wanted} and ${tagged}. Opt hosts in with: squall hosts enable`);
  }
  if (allowed.length === 0 || (selector.ids && allowed.length < optedIn.length)) {
    const ids = optedIn.filter((host) => !allowed.includes(host)).map(({ id }) => id);
    return refused('protected', `The policy's protected tags cover ${someOf(ids)}`);
  }
  const inside = selector.container === undefined ? {} : { container: containerOf(selector.container) };
  const targets = allowed.map((host) => ({ ...toTarget(host), ...inside }));
  return { targets, noun: 'host', words: `${wanted} and ${tagged}` };
}
