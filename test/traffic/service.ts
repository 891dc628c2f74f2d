// A service that calls Redis and an HTTP dependency: node service.ts PORT REDIS_PORT PRICES_PORT [OTHER_PORT]
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { Redis } from 'ioredis';

const [port, redisPort, pricesPort, otherPort] = process.argv.slice(2).map(Number);
const redis = new Redis(redisPort, '127.0.0.1').on('error', () => {});
const currency = process.env.CURRENCY ?? 'euro';

async function price(item, { traceparent }) {
  const url = `http://127.0.0.1:${pricesPort}/prices/${item}?currency=${currency}`;
  const response = await fetch(url, { headers: traceparent ? { traceparent } : {} });
  return response.ok ? (await response.json()).cents : null;
}

const routes = {
  price: async (item, headers) => ({ cents: await price(item, headers) }),
  item: async (item, headers) => ({
    views: [await redis.incr(`views:${item}`), await redis.incr(`views:${item}`)],
    name: await redis.get(`name:${item}`),
    cents: await price(item, headers),
  }),
  async order(item) {
    // Stands for a database, which nothing mocks.
    const socket = connect(otherPort, '127.0.0.1');
    await once(socket, 'connect').catch(() => {});
    socket.destroy();
    return { orders: await redis.incr(`orders:${item}`) };
  },
};

await once(redis, 'ready');
createServer(async (request, response) => {
  const [, route, item] = request.url.split('/');
  const body = await routes[route](item, request.headers).catch((error) => ({ error: error.message }));
  response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
}).listen(port, '127.0.0.1', () => console.log('ready'));
