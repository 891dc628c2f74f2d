import { createServer } from 'node:http';

const { PORT, INVENTORY_URL } = process.env;

async function getProduct(id) {
  // The weakness to find: this call has no timeout and no fallback, and /health does not depend on it.
  const response = await fetch(`${INVENTORY_URL}/stock/${id}`);
  if (!response.ok) throw new Error(`inventory returned status ${response.status}`);
  return { id: Number(id), ...(await response.json()) };
}

createServer(async (request, response) => {
  const send = (status, body) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  if (request.url === '/health') return send(200, { status: 'ok' });
  const [, id] = /^\/products\/(\d+)$/.exec(request.url) ?? [];
  if (!id) return send(404, { error: 'not found' });
  try {
    send(200, await getProduct(id));
  } catch (error) {
    console.error(`GET ${request.url} failed: ${error.message}`);
    send(500, { error: error.message });
  }
}).listen(PORT, () => console.log(`api is listening on port ${PORT}`));
