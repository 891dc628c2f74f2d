import { createServer, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo, ListenOptions } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { reportSchema } from '../../../shared/protocol/report.ts';

/** Just enough of S3 for agents: objects by path, a PUT, and the POST form for reports. */
export async function startBucket(where: ListenOptions, tls?: { key: string; cert: string }) {
  const bucket = {
    objects: new Map<string, string | Buffer>(),
    reports: new Map(),
    /** Every request, as `METHOD /path`. */
    log: [] as string[],
    /** Requests that match get status 503. */
    failing: undefined as RegExp | undefined,
    /** Added to the bucket's clock, which is the same as the host's being off by the opposite. */
    skewMs: 0,
    /** The hosts' wall clock. */
    getHostTimeMs: Date.now,
    getTimeMs: (): number => bucket.getHostTimeMs() + bucket.skewMs,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  const serve: RequestListener = async (request, response) => {
    const path = request.url?.split('?')[0] ?? '';
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    bucket.log.push(`${request.method} ${path}`);
    response.setHeader('date', new Date(bucket.getTimeMs()).toUTCString());
    if (bucket.failing?.test(`${request.method} ${path}`)) response.statusCode = 503;
    else if (request.method === 'PUT') bucket.objects.set(path, body.toString());
    else if (request.method === 'POST' && path === '/') {
      const form = await new Response(body, {
        headers: { 'content-type': request.headers['content-type'] },
      }).formData();
      if (form.get('policy') !== 'signed' || [...form.keys()].at(-1) !== 'file') response.statusCode = 403;
      else if (!form.get('key').endsWith('/heartbeat'))
        bucket.reports.set(form.get('key'), reportSchema.parse(JSON.parse(await form.get('file').text())));
    } else if (!bucket.objects.has(path)) response.statusCode = 404;
    response.end(request.method === 'GET' && response.statusCode === 200 ? bucket.objects.get(path) : undefined);
  };
  const server = tls ? createTlsServer(tls, serve) : createServer(serve);
  await new Promise<void>((resolve) => server.listen(where, resolve));
  return Object.assign(bucket, { port: (server.address() as AddressInfo).port });
}

export type Bucket = Awaited<ReturnType<typeof startBucket>>;
