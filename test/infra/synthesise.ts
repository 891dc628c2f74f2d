import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { afterAll } from 'vitest';
import { SquallStack } from '../../infra/index.ts';

export const POLICY = `
page: oncall
kill-alarms: [shop-down]
volume-keys: ["arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"]
audit: { retention: 30d, mode: compliance }
channels:
  oncall: { dingtalk: /squall/oncall }
  mail: { sns: "arn:aws:sns:eu-west-1:111122223333:mail" }
`;

const folders = [];
afterAll(() => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** An app, and props that make the construct download nothing. */
export function appWith(policy = POLICY) {
  const folder = mkdtempSync(join(tmpdir(), 'squall-infra-'));
  folders.push(folder);
  const file = (name, text) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const runtimes = { x64: file('x64.tgz', 'x64'), arm64: file('arm64.tgz', 'arm64') };
  return {
    app: new App({ outdir: join(folder, 'out') }),
    props: { policyFile: file('squall.yaml', policy), runtimes },
  };
}

/** Intrinsic functions as text, such as `arn:<AWS::Partition>:s3:::<Bucket>`. */
export function flatten(value) {
  if (Array.isArray(value)) return value.map(flatten);
  if (value === null || typeof value !== 'object') return value;
  if (value.Ref) return `<${value.Ref}>`;
  if (value['Fn::GetAtt']) return `<${value['Fn::GetAtt'][0]}>`;
  if (value['Fn::Sub']) return value['Fn::Sub'];
  if (value['Fn::Join']) return flatten(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, flatten(inner)]));
}

export function synthesise(policy = POLICY) {
  const { app, props } = appWith(policy);
  new SquallStack(app, 'Squall', props);
  const template = flatten(app.synth().getStackByName('Squall').template);
  const all = (type) =>
    Object.entries(template.Resources)
      .filter(([, { Type }]) => Type === `AWS::${type}`)
      .map(([id, { Properties, DeletionPolicy }]) => ({ id, ref: `<${id}>`, DeletionPolicy, ...Properties }));
  const one = (type, part = '') => {
    const found = all(type).filter(({ id }) => id.toLowerCase().includes(part.toLowerCase()));
    if (found.length !== 1) throw new Error(`${found.length} resources of type ${type} match "${part}"`);
    return found[0];
  };
  return { template, all, one, lambda: (name) => one('Lambda::Function', `Functions${name}`), outdir: app.outdir };
}
