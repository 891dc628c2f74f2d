import { HOSTS_PER_COMMAND } from '../ports/commands.ts';
import type { AgentPlan, HostDuty, Scope } from '../protocol/plan.ts';
import { inBatches } from '../store/batches.ts';
import { hostOf, type Target } from '../targets/target.ts';
import { isOwnHostAddress } from '../template/address.ts';
import type { Guard } from '../template/template.ts';

const HOSTS_PER_SHARED_GUARD = 3;
/** What is left of a command's 64 KB by the document, the links, the step's faults and guards, and base64. */
const DUTY_BYTES = 15_000;
/** For a node's id and address, around its scopes. */
const NODE_BYTES = 200;

const bytesOf = (value: object): number => Buffer.byteLength(JSON.stringify(value));

export function probesOwnHost(guard: Guard): boolean {
  return isOwnHostAddress(guard.kind === 'http' ? guard.url : guard.host);
}

function dutiesOf(allGuards: Guard[], targets: Target[], faulted: boolean): [string, HostDuty][] {
  const guarded = targets.map((target, position) => ({
    ...target,
    guards: allGuards.flatMap((guard, index) =>
      position < HOSTS_PER_SHARED_GUARD || probesOwnHost(guard) ? index : [],
    ),
  }));
  return [...Map.groupBy(guarded, hostOf)].flatMap(([hostId, onHost]): [string, HostDuty][] => {
    const { address, guards } = onHost[0] as (typeof guarded)[number];
    const scopes = onHost.flatMap(({ id, address, container, pod, guards }): Scope[] => {
      // Without its scope, a pod's fault would land on the node.
      if (pod && !container) throw new Error(`The plan names no container of ${id}`);
      if (!container) return [];
      return [
        {
          id,
          address,
          guards,
          runtime: container.runtime,
          containerId: container.id,
          podUid: pod?.uid,
          container: container.name,
        },
      ];
    });
    if (scopes.length === 0) return [[hostId, { address, faulted, guards }]];
    const perCommand = Math.floor((DUTY_BYTES - NODE_BYTES) / (Math.max(...scopes.map(bytesOf)) + 1));
    return inBatches(scopes, perCommand).map((some) => [hostId, { address, faulted, guards: [], scopes: some }]);
  });
}

/** The hosts of each command. A node gets one for all its pods, unless they are too many for it. */
export function commandsFor(guards: Guard[], targets: Target[], faulted: boolean): AgentPlan['hosts'][] {
  const commands: AgentPlan['hosts'][] = [];
  for (const [hostId, duty] of dutiesOf(guards, targets, faulted)) {
    const last = commands.at(-1);
    const hosts = Object.keys(last ?? {});
    const fits =
      hosts.length < HOSTS_PER_COMMAND && !hosts.includes(hostId) && bytesOf({ ...last, [hostId]: duty }) <= DUTY_BYTES;
    if (last && fits) last[hostId] = duty;
    else commands.push({ [hostId]: duty });
  }
  return commands;
}
