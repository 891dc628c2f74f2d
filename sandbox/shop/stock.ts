import { answer, type Endpoint, serve } from './http.ts';

/** `/N` returns the quantity of item N. */
export function runStock(listen: Endpoint): Promise<void> {
  return serve(listen, (path) => answer(200, { left: 3 + (Number(path.slice(1)) % 7) }));
}
