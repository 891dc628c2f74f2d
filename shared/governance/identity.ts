import type { Policy } from '../policy/policy.ts';

interface Principal {
  account: string;
  kind: string;
  name: string;
  session?: string;
}

/** A caller's ARN leaves out the role's path, so paths are left out everywhere. */
function readPrincipal(arn: string): Principal {
  const [, , , , account = '', resource = ''] = arn.split(':');
  const [kind = '', ...names] = resource.split('/');
  if (kind === 'assumed-role') return { account, kind: 'role', name: names[0] ?? '', session: names[1] };
  return { account, kind, name: names.at(-1) ?? '' };
}

/** Whether the caller is one of these roles or users, each written as an ARN or as a bare name. */
export function isAmong(callerArn: string, listed: string[]): boolean {
  const caller = readPrincipal(callerArn);
  const isCallersName = (name: string): boolean => name.toLowerCase() === caller.name.toLowerCase();
  return listed.some((entry) => {
    if (!entry.startsWith('arn:')) return isCallersName(entry.split('/').at(-1) ?? '');
    const { account, kind, name } = readPrincipal(entry);
    return account === caller.account && kind === caller.kind && isCallersName(name);
  });
}

/** Only what the caller could not choose: a session's name counts when the role pins it, a federated user's never. */
function personOf(arn: string, policy: Policy): string {
  const { account, kind, name, session } = readPrincipal(arn);
  if (kind === 'federated-user') return `${account}:${kind}`;
  // One person can hold two pinned roles, such as an operator's and an approver's.
  if (session && isAmong(arn, policy.pinnedSessionRoles)) return `session:${session}`.toLowerCase();
  return kind ? `${account}:${kind}/${name}`.toLowerCase() : arn;
}

/** True unless AWS vouches that these are two people. */
export function maybeSamePerson(oneArn: string, otherArn: string, policy: Policy): boolean {
  return personOf(oneArn, policy) === personOf(otherArn, policy);
}
