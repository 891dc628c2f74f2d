import { describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { backTo, hostState, webServer, wrapTool } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { curl, NETWORK_TOOLS } from './network-support.ts';

const REORDER = fault('network-reorder', { percent: '50%' });
const LATENCY = fault('network-latency', { latency: '800ms' });

describe.runIf(canTestFaults(NETWORK_TOOLS))('network faults that cannot do what was asked', () => {
  const rig = useRig(2);

  async function refusal(use) {
    const before = await hostState(rig.host);
    const step = rig.step({ faults: [use] });
    await step.launch();
    const { code, reason } = await step.report('refused');
    await backTo(rig.host, before);
    return `${code}: ${reason}`;
  }

  it('name a missing netem, and a missing tc', async () => {
    const noNetem = 'echo "Error: Specified qdisc kind is unknown.\nCommand failed -:1" >&2; exit 1';
    await wrapTool(rig.host, 'tc', `case $1 in -batch) ${noNetem} ;; esac; exec $real "$@"`);
    expect(await refusal(REORDER)).toMatch(/^unsupported: .*lacks sch_netem/);
    await rig.host.sh('umount /usr/local/sbin; mount --bind /dev/null "$(command -v tc)"');
    const step = rig.step({ faults: [REORDER] });
    await step.launch();
    expect(await step.report('refused')).toMatchObject({ code: 'missing-tool', reason: expect.stringContaining('tc') });
  });

  it('refuse a peer, interface or process that is not there, and a selector that was not resolved', async () => {
    for (const [args, expected] of [
      [{ peers: 'nobody.internal' }, /^no-match: .*nobody\.internal does not resolve/],
      [{ 'exclude-peers': { app: 'stock' } }, /^bad-plan: .*"stock".* without its addresses/],
      [{ interface: 'ens5' }, /^no-match: .*no interface ens5.*eth0/],
      [{ 'target-process': 'java' }, /^no-match: .*"java"/],
    ]) {
      expect(await refusal(fault('network-partition', args))).toMatch(expected);
    }
  });

  it('fail the injection when tc reports success and does nothing', async () => {
    await wrapTool(rig.host, 'tc', 'case $1 in -batch) exit 0 ;; esac; exec $real "$@"');
    const before = await hostState(rig.host);
    const step = rig.step({ faults: [LATENCY] });
    await step.launch();
    const ended = await step.report('ended');
    expect(ended).toMatchObject({ detail: expect.stringContaining('the kernel does not show'), left: [] });
    expect(ended.effects.filter(({ proven }) => proven)).toEqual([]);
    await backTo(rig.host, before);
  });

  it('are not proven when the traffic takes another path', async () => {
    const [host, peer] = rig.hosts;
    await webServer(host);
    const faults = [
      fault('network-partition', { interface: 'lo' }, 3000),
      fault('dns-failure', { domains: 'x.y' }, 3000),
    ];
    const step = await rig.inject({ faults });
    expect(await curl(peer, host.address)).toBe(0);
    expect((await step.report('ended')).effects).toMatchObject([
      { proven: false, measured: 'no packet matched' },
      { proven: false, measured: expect.stringContaining('no query matched') },
    ]);
  });

  it("end one by one, keeping the other fault and the host's own rule, and notice when their rules are taken", async () => {
    const [host, peer] = rig.hosts;
    await Promise.all([webServer(host), webServer(host, 9090), webServer(host, 7070)]);
    await host.sh('iptables -A INPUT -p tcp --dport 7070 -j REJECT');
    const step = await rig.inject({
      faults: [
        fault('network-loss', { percent: '100%', port: 8080 }, 500),
        fault('network-partition', { mode: 'reset', port: 9090 }),
      ],
    });
    await eventually(async () => expect(await curl(peer, host.address)).toBe(0));
    expect([await curl(peer, host.address, 9090), await curl(peer, host.address, 7070)]).toEqual([7, 7]);
    await host.sh('nft delete $(nft list tables | grep squall_cut)');
    expect(await step.report('ended')).toMatchObject({ cause: 'vanished', left: [] });
    expect(await curl(peer, host.address, 7070)).toBe(7);
  });
});
