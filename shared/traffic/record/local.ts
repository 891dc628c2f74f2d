import { isIP } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { endpointOf } from '../../proxy/endpoint.ts';
import type { ProxyHooks } from '../../proxy/hooks.ts';
import type { RequestHead } from '../../proxy/message.ts';
import { type RunningProxy, startProxy } from '../../proxy/proxy.ts';
import type { RecordingCounts } from '../har/notes.ts';
import type { HarFile } from '../har/write-file.ts';
import type { RecorderSettings } from '../options.ts';
import { Recorder } from './recorder.ts';

const FLUSH_EVERY_MS = 250;
const GRACE_MS = 2000;

export interface Route {
  listen: { host: string; port: number };
  to: URL;
}

export interface LocalRecording {
  /** The service's, then each dependency's. */
  ports: number[];
  counts: RecordingCounts;
  /** Gives the reason, if some entries could not be written. */
  stop(): Promise<string | undefined>;
}

function proxyTo({ listen, to }: Route, hooks: Pick<ProxyHooks, 'decide' | 'tapOpaque'>): Promise<RunningProxy> {
  const endpoint = endpointOf(to);
  const secure = { ...endpoint, servername: isIP(endpoint.host) ? undefined : endpoint.host, allowHalfOpen: true };
  // The client named the proxy, and a server may serve several names.
  const request = { headers: ['Host', to.host] };
  return startProxy({
    listen,
    upstream: () => endpoint,
    connect: /^(https|rediss):/.test(to.protocol) ? () => connectTls(secure) : undefined,
    decide: (head, client) => ({ tap: hooks.decide(head, client)?.tap, request }),
    tapOpaque: hooks.tapOpaque,
  });
}

/** Puts one proxy in front of the service, and one in front of each of its dependencies. */
export async function recordLocally(
  service: Route,
  dependencies: Route[],
  settings: RecorderSettings,
  file: HarFile,
): Promise<LocalRecording> {
  const proxies: RunningProxy[] = [];
  const ports = (): number[] => proxies.map(({ port }) => port);
  const recorder = new Recorder(settings, (entries, counts) =>
    file.append(entries, { format: 1, traceHeader: settings.traceHeader, ports: ports().slice(1), counts }),
  );
  const flusher = setInterval(() => recorder.backlog.flush(), FLUSH_EVERY_MS);
  const stop = async (): Promise<string | undefined> => {
    // The service needs its dependencies until it has answered.
    await proxies[0]?.close(GRACE_MS);
    await Promise.all(proxies.slice(1).map((proxy) => proxy.close()));
    clearInterval(flusher);
    await recorder.stop();
    await file.close();
    return recorder.backlog.failure;
  };
  try {
    proxies.push(
      await proxyTo(service, { decide: (head) => recorder.entry(head), tapOpaque: () => recorder.opaque() }),
    );
    for (const route of dependencies) {
      const proxy: RunningProxy = await proxyTo(route, {
        decide: (head: RequestHead) => recorder.call(head, proxy.port),
        tapOpaque: () => recorder.opaque(proxy.port),
      });
      proxies.push(proxy);
    }
  } catch (error) {
    await stop();
    throw error;
  }
  await recorder.backlog.flush();
  return { ports: ports(), counts: recorder.counts, stop };
}
