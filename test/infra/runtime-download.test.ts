import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import libatomic from '../../shared/documents/libatomic/compiled.json' with { type: 'json' };
import { RUNTIME } from '../../shared/documents/runtime.ts';
import { pinnedRuntime } from '../../shared/documents/runtime-file.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { idler, nodeOn, pidOf, processesOn, stateOf } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { call, urlOf } from '../faults/http-support.ts';
import { systemTools } from '../support/system-tools.ts';

describe.runIf(canTestFaults({ busybox: 'busybox-static' }))('a host that has never run Squall', () => {
  const rig = useRig(2, { seedRuntime: false });

  /** Makes every copy that the loader can find unreadable, until the host reboots. */
  const removeLibatomic = (host) =>
    host.sh(`for path in $(ldconfig -p | awk '$1 == "libatomic.so.1" { print $NF }'); do
      mount --bind /dev/null "$path"; done`);

  test('downloads the Node that `deploy` publishes, and injects with it although it has no libatomic.so.1', async () => {
    const { host, bucket } = rig;
    bucket.objects.set('/runtime', readFileSync(pinnedRuntime(process.arch).path));
    await removeLibatomic(host);
    const targetPid = await idler(host, 'target');
    const step = await rig.inject({ faults: [fault('process-pause', { process: 'target' })] });
    expect(step.sent('injected').effects).toMatchObject([{ proven: true }]);
    expect(await stateOf(host, targetPid)).toBe('T');
    expect(bucket.log).toContain('GET /runtime');
    expect(await host.sh(`readlink /proc/${await pidOf(host, 'agent')}/exe`)).toBe(nodeOn(host));
    expect((await host.exec([nodeOn(host), '--version'])).stderr).toContain('libatomic.so.1');
    expect(await host.sh(`node=${nodeOn(host)}; LD_LIBRARY_PATH=\${node%/*} $node -v`)).toBe(`v${RUNTIME.version}`);
    step.stop();
    expect(await step.report('ended')).toMatchObject({ left: [] });
    expect(await stateOf(host, targetPid)).toBe('S');
  });

  test("runs the agent's own child processes without libatomic.so.1", async () => {
    const [host, peer] = rig.hosts;
    rig.bucket.objects.set('/runtime', readFileSync(pinnedRuntime(process.arch).path));
    await removeLibatomic(host);
    await host.sh('echo ok >/tmp/index.html; busybox httpd -p 8080 -h /tmp');
    const expectStatus = (status) =>
      eventually(async () => expect((await call(peer, urlOf(host))).status).toBe(status));
    await expectStatus(200);
    const step = await rig.inject({ faults: [fault('http-error', { port: 8080, status: 503 })] });
    await expectStatus(503);
    step.stop();
    expect(await step.report('ended')).toMatchObject({ left: [] });
    await expectStatus(200);
  });

  test("keeps the runtime's libatomic.so.1 from the host's tools", async () => {
    const { host, bucket } = rig;
    bucket.objects.set('/runtime', readFileSync(pinnedRuntime(process.arch).path));
    await rig.inject({ faults: [fault('cpu-stress', { cores: 1, load: 5 })] });
    const { pid } = await eventually(async () => {
      const stressor = (await processesOn(host)).find(({ command }) => command.startsWith('stress-ng'));
      expect(stressor).toBeDefined();
      return stressor;
    });
    const environment = await host.sh(`tr '\\0' '\\n' </proc/${pid}/environ`);
    expect(environment).toMatch(/^SQUALL_HOME=/m);
    expect(environment).not.toContain('/runtime/');
    expect(await host.sh(`grep libatomic /proc/${await pidOf(host, 'agent')}/maps`)).toContain(host.stateDir);
  });
});

const ARM64_ROOT = '/usr/aarch64-linux-gnu';
const ARM64_TOOLS = { 'qemu-aarch64': 'qemu-user', [`${ARM64_ROOT}/lib/libstdc++.so.6`]: 'libstdc++6-arm64-cross' };

test.runIf(systemTools(ARM64_TOOLS))(
  "the arm64 runtime runs JavaScript on Squall's libatomic.so.1, under emulation",
  () => {
    using directory = mkdtempDisposableSync(join(tmpdir(), 'squall-arm64-'));
    execFileSync('tar', ['-xzf', pinnedRuntime('arm64').path, '-C', directory.path, 'package/bin/node']);
    const library = join(directory.path, 'libatomic.so.1');
    writeFileSync(library, gunzipSync(Uint8Array.fromBase64(libatomic.arm64)));
    const script = `const { sharedObjects } = process.report.getReport();
    console.log(process.arch, sharedObjects.find((path) => path.includes('libatomic')))`;
    const emulator = ['-L', ARM64_ROOT, '-E', `LD_LIBRARY_PATH=${directory.path}`];
    const node = [join(directory.path, 'package/bin/node'), '--jitless', '-e', script];
    expect(
      spawnSync('qemu-aarch64', [...emulator, ...node], { encoding: 'utf8', env: { PATH: process.env.PATH } }).stdout,
    ).toBe(`arm64 ${library}\n`);
  },
);
