import type { Grant } from '../../sandbox/aws/iam/grants.ts';
import { grantsOf } from '../../sandbox/aws/iam/grants.ts';
import { judgeBy, type Need } from '../../sandbox/aws/iam/judge.ts';
import { wiringNeeds } from '../../sandbox/aws/iam/wiring.ts';
import type { Stack } from '../../sandbox/aws/stack.ts';

/** Such as `hold ssm:GetDocument document/Inject`. */
export function grantText({ principal, action, resource }: Grant): string {
  const plain = (name) =>
    name.replace(/(Squall-)?Chaos(Functions|Documents|Storage|Messaging)?(\w+?)[0-9A-F]{8}\b/gi, '$3');
  const owner = plain(principal).replace(/Role$/, '').toLowerCase();
  return `${owner} ${action} ${plain(resource.replace(/^arn:([^:]*:){4}/, ''))}`;
}

/** What the stack's roles and AWS's services are allowed, and neither these calls nor the template's wiring need. */
export function unusedGrants(stack: Stack, recorded: Need[]): string[] {
  const grants = grantsOf(stack);
  const judge = judgeBy(grants);
  const needs = new Map([...wiringNeeds(stack), ...recorded].map((need) => [JSON.stringify(need), need]));
  const used = new Set(needs.values().flatMap(judge.allowing));
  return grants
    .filter((grant) => grant.effect === 'Allow' && !used.has(grant))
    .map(grantText)
    .sort();
}
