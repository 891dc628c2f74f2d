import { type Endpoint, type Endpoints, formatUrl } from '../services/service.ts';

/** Returns the settings of each of the shop's programs, from the variables that the sandbox gives a service. */
export function getServiceSettings(env: NodeJS.ProcessEnv): Record<string, object> {
  const { orders, pricing, stock } = JSON.parse(env.SQUALL_ENDPOINTS ?? '') as Endpoints;
  const { port: ordersPort, replicas } = orders as Endpoint;
  const listen = { address: env.SQUALL_ADDRESS, port: Number(env.PORT) };
  // A host with a network of its own listens on all of it, and keeps its sidecar on loopback.
  const ownsNetwork = env.SQUALL_ISOLATION === 'namespaces';
  const pricingAddress = ownsNetwork ? '127.0.0.1' : listen.address;
  return {
    orders: {
      ...listen,
      ...(ownsNetwork && { address: undefined }),
      pricingUrl: `http://${pricingAddress}:${pricing?.port}`,
      stockUrl: formatUrl(stock as Endpoint),
    },
    pricing: { ...listen, address: pricingAddress },
    stock: listen,
    front: {
      dir: env.SQUALL_SANDBOX,
      front: listen,
      hosts: replicas.map(({ id, address }) => ({ id, url: `http://${address}:${ordersPort}` })),
    },
  };
}
