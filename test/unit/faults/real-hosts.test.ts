import { expect, it, vi } from 'vitest';
import { Footprint } from '../../../agent/footprint.ts';
import { podIn } from '../../../agent/placement.ts';
import { chooseFaults } from '../../../agent/plan.ts';
import { Snapshot } from '../../../agent/snapshot.ts';
import { shareOf } from '../../../shared/faults/resources/amount.ts';
import { inspectDocument, prepareDocument } from '../../../shared/hosts/documents.ts';
import { parseInspection } from '../../../shared/hosts/inspect.ts';
import { allTools, BASE_TOOLS, packagesOf } from '../../../shared/hosts/tools.ts';

vi.mock('node:os', async (original) => ({ ...(await original()), machine: () => 'aarch64' }));

const GIB = 2 ** 30;
const inspect = (processor: string, absent: string[]) =>
  parseInspection(`absent ${absent.join(' ')}\nprocessor ${processor}\ns3 ok`, 0);

it('whatever a bare host lacks can be asked of the prepare document, which knows its package', () => {
  const lacking = [...new Set(Object.values(inspect('x86_64', allTools()).lacking).flat())];
  expect(lacking.join()).toMatch(new RegExp(prepareDocument().parameters.tools.allowedPattern));
  expect(['nm', 'objdump', 'od'].map((tool) => lacking.includes(tool) && packagesOf(tool).apt)).toEqual([
    'binutils',
    'binutils',
    'coreutils',
  ]);
});

it.each([
  ['https://leases.s3.us-east-1.amazonaws.com/probe?X-Amz-Signature=a%2Fb&x=1', true],
  ['http://aws.sandbox.internal:4566/leases/probe?x=1', true],
  ['http://localhost:9901/quitquitquit?x=/probe?y', false],
])('the inspect document may fetch %s: %s', (url, allowed) => {
  expect(new RegExp(inspectDocument().parameters.probeUrl.allowedPattern).test(url)).toBe(allowed);
});

it('a host with only the base tools offers every JVM fault', () => {
  const absentTools = allTools().filter((tool) => !BASE_TOOLS.includes(tool));
  expect(inspect('aarch64', absentTools).faults).toEqual(
    expect.arrayContaining(['jvm-exception', 'jvm-delay', 'jvm-return', 'jvm-heap-fill', 'jvm-gc']),
  );
});

it('an arm64 host neither offers native faults nor asks for their tools', () => {
  const { faults, lacking } = inspect('aarch64', ['objdump']);
  expect([...faults, ...Object.keys(lacking)].filter((type) => type.startsWith('native'))).toEqual([]);
  expect(inspect('x86_64', []).faults).toContain('native-delay');
  const use = { type: 'native-delay', args: { function: 'f', process: 'p', delay: '1s' }, durationMs: 1 };
  expect(() => chooseFaults({ faults: [use] } as never, { faulted: true } as never)).toThrow(
    'works only on x86_64, and this host is aarch64',
  );
});

it.each([
  ['kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod0a1b2c3d_1111_2222_3333_444455556666.slice/x', true],
  ['kubepods/besteffort/pod0a1b2c3d-1111-2222-3333-444455556666/x', true],
  ['kubepods/pod0a1b2c3d111122223333444455556666', true],
  ['system.slice/podman.service', false],
  [`system.slice/docker-${'a'.repeat(64)}.scope`, false],
])('%s is a pod: %s', (path, expected) => {
  expect(podIn([path]) !== undefined).toBe(expected);
});

it("a container takes no more than its part of the node's memory, whatever its own limit", () => {
  const memory = { totalBytes: 8 * GIB, availableBytes: 7 * GIB, allowedBytes: 3 * GIB };
  expect(shareOf('Memory', memory, { percent: 90 }, GIB)).toMatchObject({ bytes: 2 * GIB });
});

it("what Docker or the network's own daemons add in mid-fault is not left by the fault", async () => {
  const host = { nft: '', 'ip rule': '', 'ip -o': '' };
  const run = async (argv) => Object.entries(host).find(([start]) => argv.join(' ').startsWith(start))?.[1] ?? '';
  const snapshot = new Snapshot();
  const footprint = new Footprint(snapshot, run, () => undefined);
  await footprint.beforeCommand(['ip', '-batch', '-'], 'link add squallout up type ifb');
  await footprint.beforeCommand(['tc', '-batch', '-'], 'qdisc add dev squallout root netem limit 10000');
  await footprint.beforeCommand(['nft', 'table inet squall_tc { type filter hook input; ip daddr 10.0.1.5 return }']);
  host.nft = 'table ip filter {\nreturn\n}\ntable inet squall_tc {\n}';
  host['ip rule'] = '10000:\tfrom 10.0.1.77 lookup 10000';
  host['ip -o'] = '10.0.1.5 dev eni1 scope link';
  expect(await snapshot.differences()).toEqual(['nftables still has: table inet squall_tc']);
});
