import { createInterface } from 'node:readline';
import { retry } from '../hosts/retry.ts';
import { shortSocketPath } from '../hosts/socket-path.ts';
import { type Backend, Balancer } from './balancer.ts';
import { type Answer, type Endpoint, get, serve } from './http.ts';
import { ShopMetrics } from './metrics.ts';
import { runStock } from './stock.ts';

export interface FrontSettings {
  dir: string;
  hosts: Backend[];
  front: Endpoint;
  /** Where this process also serves the stock service, for the cluster's pods. */
  stock?: Endpoint;
}

/** Half of what a host can take: the shop survives losing a third of its hosts, and not two thirds. */
const CHECKOUTS_PER_HOST_SECOND = 5;

async function expectOk(url: string): Promise<void> {
  const { status, body } = await get(url, 2000);
  if (status !== 200) throw new Error(`${url} answered ${status}: ${body}`);
}

/** The shop's load balancer and load generator. No fault reaches them. */
export async function runFront({ dir, hosts, front, stock }: FrontSettings): Promise<void> {
  if (stock) await runStock(stock);
  await Promise.all(hosts.map(({ url }) => retry(() => expectOk(`${url}/products/1`), 60_000)));

  const metrics = new ShopMetrics(shortSocketPath(dir, 'aws.sock').path);
  const balancer = new Balancer(hosts);
  createInterface({ input: process.stdin }).on('line', (line) => balancer.replace(JSON.parse(line)));
  const handle = async (path: string, traceparent?: string, userAgent?: string): Promise<Answer> => {
    // Probes are not customers, and would water down the error rate.
    if (path === '/health') return balancer.send(path, undefined, userAgent);
    const startedAt = performance.now();
    const reply = await balancer.send(path, traceparent, userAgent, (id, status, ms) => metrics.record(status, ms, id));
    metrics.record(reply.status, performance.now() - startedAt);
    return reply;
  };
  await serve(front, handle);

  // Customers arrive at their own pace, however slow the shop is.
  let customers = 0;
  setInterval(() => handle(`/checkout/${1 + (customers++ % 20)}`), 1000 / (CHECKOUTS_PER_HOST_SECOND * hosts.length));
  console.log('ready');
}
