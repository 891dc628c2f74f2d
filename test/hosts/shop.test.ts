import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Datum } from '../../sandbox/shop/metrics.ts';
import { SANDBOX_POLICY } from '../../sandbox/shop/policy.ts';
import { parsePolicy } from '../../shared/policy/parse.ts';
import { startTestHosts, type TestHost, type TestHosts } from '../support/hosts.ts';
import { hasNamespaces, SOON } from './observe.ts';

test("the sandbox's policy is valid and names the shop's metrics", () => {
  const { policy, problems } = parsePolicy({ file: 'squall.yaml', text: SANDBOX_POLICY });
  expect(problems).toEqual([]);
  expect(Object.keys(policy.metrics)).toEqual(['orders-error-rate', 'orders-p99', 'orders-qps']);
});

describe.runIf(hasNamespaces())('the shop', () => {
  let all: TestHosts;
  let hosts: TestHost[];
  const data: Datum[] = [];
  const aws = createServer(async (request, response) => {
    data.push(...(await json(request)));
    response.end();
  });
  const values = (name: string, from: number, to: number, hostId?: string) =>
    data
      .filter((d) => d.name === name && d.dimensions.InstanceId === hostId && d.at >= from && d.at < to)
      .flatMap((d) => d.values);
  const signal = (host: TestHost, name: string, program: string) => host.sh(`pkill -${name} -xf ${program}`);

  /** The customers' error rate over the next whole seconds. */
  async function errorRate(seconds: number, hostId?: string) {
    const from = Math.ceil(Date.now() / 1000) * 1000;
    const to = from + seconds * 1000;
    await expect.poll(() => data.some(({ at }) => at >= to - 1000), SOON).toBe(true);
    const errors = values('Errors', from, to, hostId);
    return errors.filter(Boolean).length / errors.length;
  }

  beforeAll(async () => {
    all = await startTestHosts([{ count: 3 }]);
    hosts = all.hosts;
  });
  afterAll(async () => {
    await all?.stop();
    aws.close();
  });

  test('reports by service and by host, including the seconds when nobody listened', async () => {
    await hosts[0].sh('sleep 2');
    const listeningFrom = Date.now();
    await once(aws.listen(join(all.dir, 'aws.sock')), 'listening');
    expect(await errorRate(1)).toBe(0);
    expect(values('Requests', 0, listeningFrom - 1500).length).toBeGreaterThan(0);
    for (const { id } of hosts) expect(Math.min(...values('Latency', 0, Infinity, id))).toBeLessThan(1500);
    expect(await hosts[0].sh('curl -s http://orders.internal/health')).toBe('{"status":"ok"}');
  });

  test('restarts a killed server, and no customer notices', async () => {
    const before = await hosts[0].sh('pgrep -xf shop-orders');
    const [rate] = await Promise.all([errorRate(2), hosts[0].sh('sleep 1; pkill -KILL -xf shop-orders')]);
    expect(rate).toBe(0);
    await expect.poll(() => hosts[0].sh('curl -s localhost:8080/health || :'), SOON).toContain('ok');
    expect(await hosts[0].sh('pgrep -xf shop-orders')).not.toBe(before);
  });

  test('survives losing a third of its hosts, and not two thirds', async () => {
    await signal(hosts[1], 'STOP', 'shop-orders');
    expect(await errorRate(3)).toBe(0);
    await signal(hosts[2], 'STOP', 'shop-orders');
    expect(await errorRate(4)).toBeGreaterThan(0.1);
    for (const host of hosts.slice(1)) await signal(host, 'CONT', 'shop-orders');
    await expect.poll(() => errorRate(1), SOON).toBe(0);
  });

  test("fails orders while one host's pricing hangs, and still calls itself healthy", async () => {
    await signal(hosts[0], 'STOP', 'shop-pricing');
    const [overall, healthyHost] = await Promise.all([errorRate(2), errorRate(2, hosts[1].id)]);
    expect(overall).toBeGreaterThan(0.02);
    expect(healthyHost).toBe(0);
    expect(await hosts[0].sh('curl -s localhost:8080/health')).toContain('ok');
    await signal(hosts[0], 'CONT', 'shop-pricing');
    await expect.poll(() => errorRate(1), SOON).toBe(0);
  });

  test('answers 200 with a wrong body when it cannot reach the stock service', async () => {
    const product = () => hosts[0].sh('curl -sf localhost:8080/products/1');
    expect(JSON.parse(await product()).left).toBe(4);
    await hosts[0].sh('ip route add blackhole "$(getent hosts stock.internal | cut -d" " -f1)"');
    expect(JSON.parse(await product()).left).toBe(0);
  });
});
