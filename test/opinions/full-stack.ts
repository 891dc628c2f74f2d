import { SquallStack } from '../../infra/index.ts';
import { resolveStack, type Stack } from '../../sandbox/aws/stack.ts';
import { appWith } from '../infra/synthesise.ts';

/** A policy that turns on every part of the stack. */
export const FULL_POLICY = `
page: oncall
kill-alarms: [shop-down]
ops-center: true
volume-keys: ["arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"]
audit: { retention: 30d, mode: compliance }
channels:
  oncall: { sns: "arn:aws:sns:us-east-1:000000000000:oncall" }
  chat: { webhook: /squall/chat }
clusters: [sandbox]
cluster-network: { subnets: [subnet-0123abcd], security-groups: [sg-0123abcd] }
`;

/** With the names that a sandbox would give. */
export function fullStack(): Stack {
  const { app, props } = appWith(FULL_POLICY);
  new SquallStack(app, 'Squall', props);
  return resolveStack(app.synth().getStackByName('Squall').template, 'Squall', '');
}
