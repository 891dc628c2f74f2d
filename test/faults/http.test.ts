import { describe, expect, it } from 'vitest';
import { faultSuite } from '../agent/support/fault-suite.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { backTo, hostState, webServer } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { call, eagerClient, lingeringClient, proxyOn, serveOnBoth, urlOf } from './http-support.ts';

describe.runIf(canTestFaults({ iptables: 'iptables', wrk: 'wrk' }))('HTTP faults', () => {
  const rig = useRig(2);
  const port = 8080;
  const both = { arrange: serveOnBoth, durationMs: 2000 };

  /** Resolves once connections are diverted, which is before the rule is active. */
  async function launchFault(type, args, plan = {}, durationMs = undefined) {
    const step = rig.step({ faults: [fault(type, { port, ...args }, durationMs)], ...plan });
    await step.launch();
    await eventually(async () => {
      expect(step.sent('refused') ?? step.sent('ended')).toBeUndefined();
      await rig.host.sh(
        '{ nft list ruleset; iptables-save -t nat; } 2>&1 | grep -qE "tcp (dnat|redirect)|divert_OUTPUT"',
      );
    });
    return step;
  }

  async function inject(type, args) {
    const step = await launchFault(type, args);
    await step.report('injected');
    return step;
  }

  async function measured(step) {
    step.stop();
    const ended = await step.report('ended');
    expect(ended.left).toEqual([]);
    return ended.effects[0];
  }

  faultSuite(rig, [
    {
      ...both,
      type: 'http-error',
      args: { port, status: 429, path: '/orders/*' },
      observe: async (host, peer) => (await call(peer, urlOf(host, '/orders/1'))).status === 429,
      measured: /^\d+ requests? seen, \d+ matched, [1-9]\d* answered with 429/,
    },
    {
      ...both,
      type: 'http-delay',
      args: { port, direction: 'outbound', delay: '400ms' },
      observe: async (host, peer) => {
        const { body, ms } = await call(host, urlOf(peer));
        return body === 'ok' && ms > 390;
      },
      measured: /delayed by \S+ on average/,
    },
    {
      ...both,
      type: 'http-abort',
      args: { port, at: 'response' },
      observe: async (host) => (await call(host, 'http://127.0.0.1:8080/')).code === 56,
      measured: /[1-9]\d* reset at the response/,
    },
    {
      ...both,
      type: 'http-rewrite',
      args: { port, direction: 'outbound', body: 'wrong', 'request-path': '/status/201' },
      observe: async (host, peer) => {
        const { body, status } = await call(host, urlOf(peer));
        return body === 'wrong' && status === 201;
      },
      measured: /[1-9]\d* rewritten \(body, request-path\)/,
    },
  ]);

  describe.each(['nft', 'iptables'])('with %s', (firewall) => {
    async function arrange() {
      await serveOnBoth(...rig.hosts);
      if (firewall === 'iptables') await rig.host.sh('mount --bind /dev/null "$(command -v nft)"');
      return rig.hosts;
    }

    it.each(['inbound', 'outbound'])('diverts %s calls on IPv4 and IPv6, and nothing else', async (direction) => {
      const [host, peer] = await arrange();
      const [from, to] = direction === 'inbound' ? [peer, host] : [host, peer];
      const rules = () => host.sh('{ iptables-save; ip6tables-save; } | grep -c squall; true');
      const guards = [
        {
          kind: 'http',
          url: direction === 'inbound' ? urlOf(host) : urlOf(peer, '/bad'),
          everyMs: 100,
          timeoutMs: 5000,
          failures: 1,
        },
      ];
      const step = await launchFault('http-error', { direction, path: '/bad' }, { guards });
      for (const address of [to.address, `[${to.address6}]`]) {
        await eventually(async () => expect((await call(from, `http://${address}:8080/bad`)).status).toBe(503));
        expect(await call(from, `http://${address}:8080/`, '-H', 'Host: elsewhere')).toMatchObject({ body: 'ok' });
      }
      expect((await call(to, urlOf(from, '/bad'))).status).toBe(200);
      const proxy = await proxyOn(host);
      for (const caller of [host, peer]) {
        for (const address of [host.address, `[${host.address6}]`]) {
          expect((await call(caller, `http://${address}:${proxy.port}/`)).code).toBe(7);
        }
      }
      await step.report('injected');
      expect(await measured(step)).toMatchObject({ proven: true });
      expect(step.sent('ended').cause).toBe('stopped');
      expect((await call(from, urlOf(to, '/bad'))).status).toBe(200);
      expect(await rules()).toBe('0');
    });

    it.each(['inbound', 'outbound'])(
      'counts exactly the %s connections that it came too late for',
      async (direction) => {
        const [host, peer] = await arrange();
        const client = await (direction === 'inbound' ? eagerClient(peer, host) : eagerClient(host, peer));
        const step = await inject('http-error', { direction, 'open-connections': 'keep' });
        const statuses = await client.askOnEach();
        expect(statuses).toMatchObject({ 200: expect.any(Number), 503: expect.any(Number) });
        expect((await measured(step)).measured).toMatch(new RegExp(`; ${statuses[200]} connections? already open`));
      },
    );
  });

  it.each([
    ['its time is up', 'inbound', 2000],
    ['it is stopped', 'outbound', undefined],
  ])('fails no request of a busy client when %s', async (_, direction, durationMs) => {
    const [from, to] = direction === 'inbound' ? rig.hosts.toReversed() : rig.hosts;
    await webServer(to);
    const step = await launchFault('http-delay', { direction, delay: '20ms', percent: 10 }, {}, durationMs);
    const load = from.sh(`wrk -t1 -c8 -d60s --timeout 60s ${urlOf(to)} & echo $! >/tmp/wrk.pid; wait`);
    await step.report('injected');
    if (!durationMs) step.stop();
    expect((await step.report('ended')).effects).toMatchObject([{ proven: true }]);
    await from.sh('kill -INT $(cat /tmp/wrk.pid)');
    expect(await load).toMatch(/\d+ requests in/);
    expect(await load).not.toMatch(/Socket errors|Non-2xx/);
  });

  it.each([
    ['an early stop lets a held request finish', (step) => step.stop(), 'HTTP/1.1 200', 'stopped'],
    ['a dead proxy leaves no client waiting', (_, pid) => rig.host.sh(`kill -KILL ${pid}`), 'closed', 'vanished'],
    ['a frozen proxy leaves no client waiting', (_, pid) => rig.host.sh(`kill -STOP ${pid}`), 'closed', 'vanished'],
  ])('%s', async (_, act, heard, cause) => {
    const [host, peer] = rig.hosts;
    await webServer(host);
    const before = await hostState(host);
    const step = await inject('http-delay', { delay: '10m' });
    const client = await lingeringClient(peer, host);
    await act(step, (await proxyOn(host)).pid);
    await client.hears(heard);
    expect(await step.report('ended')).toMatchObject({ cause, left: [] });
    expect((await call(peer, urlOf(host))).body).toBe('ok');
    await backTo(host, before);
  });

  it.each([
    [{}, { affected: 0, eligible: 0, excluded: 1 }],
    [{ path: '/' }, { affected: 1, eligible: 1, excluded: 0 }],
  ])('A10: with %j, a health check counts as %j', async (args, exposure) => {
    const [host, peer] = rig.hosts;
    await webServer(host);
    const step = await launchFault('http-error', args, {}, 2000);
    await eventually(async () => expect((await call(peer, urlOf(host), '-A', 'kube-probe/1.34')).status).toBe(503));
    expect((await step.report('ended')).effects[0]).toMatchObject({ proven: true, exposure });
  });

  it.each([
    ['keep', 'not covered'],
    ['reset', 'reset'],
    ['close', 'closed while idle'],
  ])('can %s open connections, and proves nothing without a request', async (choice, said) => {
    const [host, peer] = rig.hosts;
    await webServer(host);
    const client = await lingeringClient(peer, host);
    const step = await inject('http-error', { 'open-connections': choice });
    if (choice === 'reset') await client.hears('ECONNRESET');
    expect(await measured(step)).toMatchObject({
      proven: false,
      measured: `0 requests seen, 0 matched, 0 answered with 503; 1 connection already open and ${said}`,
    });
  });

  it('refuses a port that the host’s firewall decides on', async () => {
    await rig.host.sh(`nft 'table inet own { chain in { type filter hook input priority 0; tcp dport 8080 drop; }; }'`);
    const step = rig.step({ faults: [fault('http-error', { port })] });
    await step.launch();
    expect(await step.report('refused')).toMatchObject({ reason: expect.stringContaining('tcp dport 8080 drop') });
  });
});
