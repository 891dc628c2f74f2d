import { expect, test, vi } from 'vitest';
import { ssmLauncher } from '../../shared/aws/launcher.ts';
import { s3Leases } from '../../shared/aws/leases.ts';
import { defaultPolicy } from '../../shared/policy/defaults.ts';
import { HOSTS_PER_COMMAND } from '../../shared/ports/commands.ts';
import { commandsFor } from '../../shared/run/duties.ts';
import { clusterTargetId } from '../../shared/targets/target.ts';
import { parseTemplates } from '../../shared/template/parse.ts';
import { scriptedAws } from './scripted-aws.ts';
import { synthesise } from './synthesise.ts';

const sha256 = 'f'.repeat(64);

/** The template with the most and longest guards that validation accepts. */
function largestTemplate() {
  for (let length = 2048; length > 0; length -= 16) {
    const guard = { http: `http://localhost/${'p'.repeat(length)}`, 'body-contains': '界'.repeat(length >> 1) };
    const text = JSON.stringify({
      id: 'large',
      target: { app: 'orders', instance: HOSTS_PER_COMMAND },
      faults: [{ type: 'noop', args: { duration: '1m' } }],
      observability: { guards: Array(10).fill(guard) },
    });
    const [template] = parseTemplates({ file: 'large.json', text, vars: {} }, defaultPolicy('staging')).templates;
    if (template) return template;
  }
  throw new Error('No template was accepted');
}

const address = 'ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff';
const hostId = (n) => `i-${String(n).padStart(17, '0')}`;
/** With the longest names that Kubernetes allows. */
const pod = (n, node) => ({
  id: clusterTargetId('c'.repeat(100), 'n'.repeat(63), `${n}`.padEnd(253, 'p')),
  address,
  hostId: hostId(node),
  pod: { uid: '01234567-89ab-cdef-0123-456789abcdef' },
  container: { runtime: 'containerd', id: sha256, name: 'c'.repeat(63) },
});
const many = (make) => Array.from({ length: 250 }, (_, n) => make(n));
const TARGETS = {
  hosts: many((n) => ({ id: hostId(n), address })),
  'pods on one node': many((n) => pod(n, 0)),
  'pods on many nodes': many((n) => pod(n, Math.floor(n / 1.25))),
};

const stack = synthesise();
const { guards, steps } = largestTemplate();
const SESSION_TOKEN = 'IQoJb3JpZ2luX2Vj+/'.repeat(100);

/** The document with the values pasted in, or beside them, whichever is larger. */
function bytesWith({ Content }, values) {
  expect(Object.keys(values)).toEqual(Object.keys(Content.parameters ?? {}));
  let filled = JSON.stringify(Content);
  for (const [name, [value]] of Object.entries(values)) {
    expect(value).toMatch(new RegExp(Content.parameters[name].allowedPattern));
    expect(filled).toContain(`{{ ${name} }}`);
    filled = filled.replaceAll(`{{ ${name} }}`, value);
  }
  return Math.max(Buffer.byteLength(filled), Buffer.byteLength(JSON.stringify([Content, values])));
}

test.each(['inject', 'observe'].flatMap((mode) => Object.keys(TARGETS).map((kind) => [mode, kind])))(
  'the %s document takes the largest plan for %s, within 64 KB',
  async (mode, kind) => {
    const commands = commandsFor(guards, TARGETS[kind], true);
    const carried = commands.flatMap(Object.values).flatMap((duty) => duty.scopes ?? duty);
    expect(carried).toHaveLength(TARGETS[kind].length);

    const requests = await scriptedAws([200, { Command: { CommandId: 'c1' } }]);
    // Every presigned URL carries the function's session token.
    vi.stubEnv('AWS_SESSION_TOKEN', SESSION_TOKEN);
    const plan = {
      format: 1,
      runId: 'run-0123456789abcdef',
      step: 999,
      notAfter: Date.now(),
      leaseUrl: await s3Leases('l'.repeat(63)).signRead('leases/run-0123456789abcdef/999'),
      leaseTimeoutMs: 8000,
      faults: steps[0],
      durationMs: 60_000,
      guards,
      recoverWithinMs: 300_000,
      hosts: commands.toSorted((a, b) => JSON.stringify(b).length - JSON.stringify(a).length)[0],
    };
    const files = { agent: `${sha256}.cjs`, runtimeX64: `${sha256}.tgz`, runtimeArm64: `${sha256}.tgz` };
    const launcher = ssmLauncher({ mode, document: mode, bucket: 'a'.repeat(63) });
    await launcher.launch(plan, JSON.stringify({ versions: { [mode]: '1' }, files }));
    expect(bytesWith(stack.one('SSM::Document', mode), requests[0].json.Parameters)).toBeLessThan(64_000);
  },
);

test('the other documents take no plan, and leave half of the 64 KB free', () => {
  const others = stack.all('SSM::Document').filter(({ Content }) => !Content.parameters?.plan);
  expect(others).toHaveLength(stack.all('SSM::Document').length - 2);
  for (const { id, Content } of others) expect(Buffer.byteLength(JSON.stringify(Content)), id).toBeLessThan(32_000);
});
