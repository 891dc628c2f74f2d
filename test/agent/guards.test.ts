import { describe, expect, it } from 'vitest';
import { canTestFaults } from './support/needs.ts';
import { idler, reaches, stateOf, webServer } from './support/observe.ts';
import { fault, useRig } from './support/rig.ts';

const beat = { everyMs: 100, timeoutMs: 2000, failures: 2 };
const http = (path, more = {}) => ({ ...beat, kind: 'http', url: `http://\${target.address}:8080${path}`, ...more });
const tcp = (port) => ({ ...beat, kind: 'tcp', host: '${target.address}', port });
const PAUSE = fault('process-pause', { process: 'victim' });

describe.runIf(canTestFaults())('guards and recovery', () => {
  const rig = useRig(2);

  it('a trip undoes on its host, writes the tombstone and so stops the other host', async () => {
    const [host, peer] = rig.hosts;
    const [, victim] = await Promise.all([webServer(host), idler(peer, 'web-8080')]);
    const step = rig.step({
      faults: [fault('process-pause', { process: 'web-8080' })],
      guards: [http('/?key=secret')],
    });
    step.plan.hosts[peer.id].guards = [];
    await step.launch(peer);
    await step.report('injected', peer);
    await step.launch(host);
    const ended = await step.report('ended');
    expect(ended).toMatchObject({ cause: 'guard', left: [], effects: [{ proven: true }] });
    expect(ended.detail).toBe(`Guard http://${host.address}:8080/ failed 2 times in a row: no answer within 2000 ms`);
    expect(await reaches(peer, host)).toBe(true);
    expect(await step.report('ended', peer)).toMatchObject({ cause: 'stopped', detail: 'guard-tripped' });
    expect(await stateOf(peer, victim)).toBe('S');
    expect(await step.report('recovered')).toMatchObject({ recovered: true });
  });

  it('an untouched host runs guards under the observe document', async () => {
    const server = await webServer(rig.host);
    const step = rig.step({ durationMs: 90_000, guards: [tcp(8080)], recoverWithinMs: 300 });
    await step.launch(rig.host, { mode: 'observe' });
    await step.report('injected');
    await rig.host.sh(`kill -KILL ${server}`);
    expect(await step.report('ended')).toMatchObject({ cause: 'guard' });
    expect(await step.report('recovered')).toMatchObject({
      recovered: false,
      detail: expect.stringMatching(/REFUSED/),
    });
    expect(step.lease).toMatchObject({ state: 'stopped', code: 'guard-tripped' });
  });

  it('a guard that already fails refuses the step, for each kind of condition', async () => {
    const [, victim] = await Promise.all([webServer(rig.host), idler(rig.host, 'victim')]);
    for (const [guard, reason] of [
      [http('/status/503'), 'status 503'],
      [http('/', { statuses: [204] }), 'status 200'],
      [http('/', { bodyContains: 'healthy' }), 'lacks the expected text'],
      [http('/slow', { maxLatencyMs: 200 }), 'within 200 ms'],
      [tcp(8081), 'ECONNREFUSED'],
    ]) {
      const step = rig.step({ faults: [PAUSE], guards: [http('/'), guard] });
      await step.launch();
      const refused = { code: 'guard-failing', reason: expect.stringContaining(reason) };
      expect(await step.report('refused')).toMatchObject(refused);
      expect([step.lease.state, await stateOf(rig.host, victim)]).toEqual(['live', 'S']);
    }
  });

  it('guards that hold let the fault run its time', async () => {
    await Promise.all([webServer(rig.host), idler(rig.host, 'victim')]);
    const guards = [http('/status/418', { statuses: [418], bodyContains: 'ok' }), http('/slow'), tcp(8080)];
    const step = await rig.inject({ faults: [{ ...PAUSE, durationMs: 800 }], guards });
    expect(await step.report('ended')).toMatchObject({ cause: 'duration' });
    expect(await step.report('recovered')).toMatchObject({ recovered: true });
  });

  it('a killed process has not recovered until it is back and its port is open', async () => {
    await webServer(rig.host);
    const faults = [fault('process-kill', { process: 'web-8080' }, 200)];
    const step = await rig.inject({ faults, recoverWithinMs: 2500 });
    await idler(rig.host, 'web-8080');
    expect(await step.report('recovered')).toMatchObject({ recovered: false, detail: 'port 8080 is still shut' });

    const again = await rig.inject({ faults, recoverWithinMs: 200 });
    const detail = 'there is no process with "web-8080" in its command line';
    expect(await again.report('recovered')).toMatchObject({ recovered: false, detail });
  });
});
