import type { Policy } from '../policy/policy.ts';
import type { Template } from '../template/template.ts';
import { Denied } from './denied.ts';
import { isAmong } from './identity.ts';

/** Undefined stands for any app. */
type Reach = (string | undefined)[];

/** The app of every selector: the targets, and the hosts that network faults name as peers. */
export function reachOf(spec: Template): Reach {
  const peers = spec.steps.flat().flatMap(({ args }) => args.peers ?? []);
  const selectors: { app?: unknown }[] = [...spec.targets, ...peers.filter((peer) => typeof peer === 'object')];
  return selectors.map(({ app }) => (app === undefined ? undefined : String(app)));
}

/** Says why, when the policy confines the caller to a team and not every app is that team's. */
export function trespass(policy: Policy, callerArn: string, reach: Reach): string | undefined {
  const teams = Object.entries(policy.teams)
    .filter(([, team]) => isAmong(callerArn, team.principals))
    .map(([name]) => name);
  if (teams.length === 0) return undefined;
  const own = Object.keys(policy.apps).filter((app) => teams.includes(policy.apps[app]?.team ?? ''));
  const outside = reach.filter((app) => !app || !own.includes(app));
  if (outside.length === 0) return undefined;
  const touches = outside[0] ? `touches ${outside[0]}` : 'is not limited to a named app';
  return `${callerArn} is confined to the apps of ${teams.join(' and ')} (${own.join(', ') || 'none'}), and this ${touches}`;
}

export function confine(policy: Policy, callerArn: string, reach: Reach): void {
  const why = trespass(policy, callerArn, reach);
  if (why) throw new Denied('forbidden', 'other-team', `${why}. Ask its owner, or change teams in squall.yaml.`);
}

export function confineToTemplate(policy: Policy, callerArn: string, spec: Template): void {
  confine(policy, callerArn, reachOf(spec));
}
