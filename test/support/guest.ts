import { readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, vi } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';
import { startBucket } from '../agent/support/bucket.ts';
import { Rig, sha256, waitOptions } from '../agent/support/rig.ts';
import { bootGuest, GUEST_AWS_PORT, type GuestOptions, HANG_TIMEOUT_MS } from './guest/boot.ts';
import type { TestHost } from './hosts.ts';

export { canBootGuest } from './guest/install.ts';

/** The agent's rig with its hosts in a QEMU guest, whose kernel has netem, device-mapper and cgroup v2. */
export class GuestRig extends Rig {
  /** The guest itself. */
  machine: TestHost;

  async boot(options: GuestOptions) {
    const guest = await bootGuest(options);
    Object.assign(this, { sandbox: guest, machine: guest.machine, hosts: guest.hosts, host: guest.hosts[0] });
    this.bucket = await startBucket({ path: `${guest.dir}/aws.sock` });
    // The guest's clock falls behind this machine's, and the agent refuses a clock that differs from the bucket's.
    this.bucket.getHostTimeMs = guest.getTimeMs;
    this.url = `http://${guest.client.status.awsHost}:${GUEST_AWS_PORT}`;
    const bundle = readFileSync(packagePath('dist/agent/agent.cjs'));
    this.bucket.objects.set('/agent', bundle);
    this.agentSha256 = sha256(bundle);
  }
}

/**
 * One boot for the file: `describe.runIf(canBootGuest())(..., () => faultSuite(useGuest({ hosts: 2 }), rows))`.
 * Everything is 10 to 20 times slower inside, so hosts are not rebooted between tests: steps are only reverted.
 */
export function useGuest(options: GuestOptions = {}) {
  // The real time that the guest needs grows with the machine's load, so these timeouts only detect a hang.
  waitOptions.timeout = HANG_TIMEOUT_MS;
  vi.setConfig({ testTimeout: 2 * HANG_TIMEOUT_MS, hookTimeout: 2 * HANG_TIMEOUT_MS });
  const rig = new GuestRig();
  beforeAll(() => rig.boot(options));
  afterEach(async () => {
    for (const step of rig.steps.splice(0)) {
      step.stop();
      if (step.sent('ready') && !step.sent('ended')) await step.revert();
    }
  });
  afterAll(() => rig.stop());
  return rig;
}
