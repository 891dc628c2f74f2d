import { afterAll, beforeAll, expect, test } from 'vitest';
import { inspectDocument, prepareDocument } from '../../shared/hosts/documents.ts';
import { startSandbox } from '../support/sandbox.ts';
import { systemTools } from '../support/system-tools.ts';

const hasTools = systemTools({ 'stress-ng': 'stress-ng', shellcheck: 'shellcheck' });
let sandbox = null;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

const json = async (...args) => JSON.parse((await sandbox.cli(...args, '--json')).stdout);

/** Inside the host's own mounts: stress-ng is not executable, and apt-get is a stand-in that brings it back. */
const WITHOUT_STRESS_NG = `mount --bind /dev/null /usr/bin/stress-ng && mount -t tmpfs bin /usr/local/sbin
printf '#!/bin/sh\\necho "$*" >>/tmp/apt.log\\ncase $* in *stress-ng) umount /usr/bin/stress-ng ;; *) echo no such package ;; esac\\n' >/usr/local/sbin/apt-get
chmod +x /usr/local/sbin/apt-get`;

test.runIf(hasTools)('a missing tool shows in the list and in doctor, and is installed only when asked', async () => {
  const [bare, whole] = sandbox.hosts;
  await bare.sh(WITHOUT_STRESS_NG);
  const listed = async ({ id }) => (await json('hosts', 'list')).find((host) => host.id === id);
  expect(await listed(bare)).toMatchObject({
    lacking: { 'cpu-stress': ['stress-ng'] },
    s3Problem: null,
    agentVersion: null,
  });
  expect((await listed(whole)).faults).toContain('cpu-stress');
  expect((await sandbox.cli('doctor', '--no-page')).stdout).toMatch(new RegExp(`stress-ng.*${bare.id}`));

  const prepare = ['hosts', 'prepare', '--app', 'orders', '--fault', 'cpu-stress'];
  expect((await json(...prepare, '--dry-run')).hosts).toContainEqual(
    expect.objectContaining({ id: bare.id, needed: ['stress-ng'] }),
  );
  expect(await bare.sh('ls /tmp')).not.toContain('apt.log');
  expect((await json(...prepare)).hosts.flatMap(({ installed }) => installed)).toEqual(['stress-ng']);
  expect(await bare.sh('cat /tmp/apt.log')).toBe('update -qq\ninstall -y -qq --no-install-recommends stress-ng');
  expect((await listed(bare)).faults).toContain('cpu-stress');
});

test('the list shows the agent that a run brought', async () => {
  const run = await json('inject', 'noop', '--app', 'orders', '--instance', '1', '--duration', '1s');
  const [[id, { agentVersion }]] = Object.entries(run.steps[0].hosts);
  expect(await json('hosts', 'list')).toContainEqual(expect.objectContaining({ id, agentVersion }));
});

test('doctor finds a host with no route to S3', async () => {
  const [host] = sandbox.hosts;
  await host.sh('ip route replace unreachable $(getent ahostsv4 aws.sandbox.internal | head -n 1 | cut -d" " -f1)');
  const { code, stdout } = await sandbox.cli('doctor', '--no-page');
  expect(stdout).toMatch(new RegExp(`cannot read the lease bucket.*${host.id}`));
  expect(code).toBe(1);
});

test.runIf(hasTools).each([inspectDocument(), prepareDocument()])(
  'ShellCheck accepts: $description',
  async ({ mainSteps }) => {
    const input = mainSteps[0].inputs.runCommand.join('\n');
    expect(await sandbox.hosts[1].exec(['shellcheck', '--shell=sh', '-'], { input })).toMatchObject({
      code: 0,
      stdout: '',
    });
  },
);
