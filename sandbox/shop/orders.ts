import { setTimeout as sleep } from 'node:timers/promises';
import { type Answer, answer, type Endpoint, get, type Handler, serve } from './http.ts';

export interface OrdersSettings extends Endpoint {
  pricingUrl: string;
  stockUrl: string;
}

/** A host has one till, so it manages ten checkouts a second. That is the shop's capacity limit. */
const CHECKOUT_MS = 100;
const LONGEST_QUEUE_MS = 400;
/** Connections are renewed, as a load balancer's are, so a proxy that is put in their way soon has traffic. */
const REQUESTS_PER_CONNECTION = 10;
const PRICING_TIMEOUT_MS = 600;
const STOCK_TIMEOUT_MS = 300;

export function runOrders({ pricingUrl, stockUrl, ...listen }: OrdersSettings): Promise<void> {
  let tillFreeAt = 0;

  /** The shop's weakness: there is no fallback, and /health does not notice, so the host stays in rotation. */
  async function price(item: string, traceparent?: string): Promise<number> {
    const { status, body } = await get(`${pricingUrl}/${item}`, PRICING_TIMEOUT_MS, traceparent);
    if (status !== 200) throw new Error(`Pricing answered ${status}`);
    return JSON.parse(body).cents;
  }

  /** A quieter one: without the stock service every item looks sold out, and the status is still 200. */
  async function stock(item: string, traceparent?: string): Promise<number> {
    const reply = await get(`${stockUrl}/${item}`, STOCK_TIMEOUT_MS, traceparent).catch(() => undefined);
    return reply?.status === 200 ? JSON.parse(reply.body).left : 0;
  }

  async function product(item: string, traceparent?: string): Promise<Answer> {
    const [cents, left] = await Promise.all([price(item, traceparent), stock(item, traceparent)]);
    return answer(200, { item: Number(item), cents, left });
  }

  async function checkout(item: string, traceparent?: string): Promise<Answer> {
    const now = performance.now();
    if (tillFreeAt - now > LONGEST_QUEUE_MS) return answer(503, { error: 'The queue is full.' });
    tillFreeAt = Math.max(now, tillFreeAt) + CHECKOUT_MS;
    await sleep(tillFreeAt - now);
    return answer(200, { item: Number(item), charged: await price(item, traceparent) });
  }

  const handle: Handler = (url, traceparent) => {
    const path = url.split('?')[0] ?? '';
    if (path === '/health') return answer(200, { status: 'ok' });
    if (path === '/') return answer(200, { service: 'orders', paths: ['/health', '/products/1', '/checkout/1'] });
    const [, route, item] = /^\/(products|checkout)\/(\d{1,9})$/.exec(path) ?? [];
    if (!item) return answer(404, { error: 'No such page.' });
    return route === 'checkout' ? checkout(item, traceparent) : product(item, traceparent);
  };
  return serve(listen, handle, REQUESTS_PER_CONNECTION);
}
