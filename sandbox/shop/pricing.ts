import { answer, type Endpoint, serve } from './http.ts';

/** A sidecar on every host. `/N` gives the price of item N. */
export function runPricing(listen: Endpoint): Promise<void> {
  return serve(listen, (path) => answer(200, { cents: 499 + 250 * (Number(path.slice(1)) % 20) }));
}
