import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { InvalidArgumentError } from 'commander';
import { endpointOf } from '../../shared/proxy/endpoint.ts';
import { countsInWords } from '../../shared/traffic/har/notes.ts';
import { baseUrl, type RecorderSettings } from '../../shared/traffic/options.ts';
import { type Route, recordLocally } from '../../shared/traffic/record/local.ts';
import { port } from '../../shared/units/index.ts';
import { badInput, CliError } from '../errors.ts';
import { emit, note } from '../output.ts';
import { portError, readAs, splitPair } from './flags.ts';
import { createHarFile } from './har-files.ts';

const THIS_MACHINE = /^(localhost|127\.[\d.]+|::1?|0\.0\.0\.0)$/;

export interface LocalOptions {
  listen: Route['listen'];
  to: URL;
  out: string;
  dependency?: Route[];
  duration?: number;
}

/** Loopback, unless the user names an address. */
export function readListen(text: string): Route['listen'] {
  const [, host = '', portText = ''] = /^(?:\[?(.*?)\]?:)?([^:]*)$/.exec(text.trim()) ?? [];
  return { host: host || '127.0.0.1', port: readAs(port)(portText) };
}

export function readServer(text: string): URL {
  readAs(baseUrl)(text.trim().replace(/^redis/i, 'http'));
  const url = new URL(text);
  if (url.pathname.length > 1) throw new InvalidArgumentError('Paths pass as they are, so give only a host and port.');
  return url;
}

export function readDependency(text: string): Route {
  const [listen, to] = splitPair(text, 'PORT=URL, as in 16379=redis://127.0.0.1:6379');
  return { listen: readListen(listen), to: readServer(to) };
}

export async function recordHere(options: LocalOptions, settings: RecorderSettings): Promise<void> {
  const { listen, to, out, dependency = [], duration } = options;
  const routes = [{ listen, to }, ...dependency];
  for (const { host, port: called } of routes.map((route) => endpointOf(route.to))) {
    if (THIS_MACHINE.test(host) && routes.some((route) => route.listen.port === called)) {
      throw badInput(`The recorder would call itself on port ${called}.`, 'Listen on a port that no server has.');
    }
  }
  const ended = new AbortController();
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  for (const signal of signals) process.on(signal, () => ended.abort());
  const file = await createHarFile(out);
  const recording = await recordLocally({ listen, to }, dependency, settings, file).catch((error) => {
    rmSync(out);
    return portError(error);
  });
  for (const route of routes) note(`Recording ${route.listen.host}:${route.listen.port} -> ${route.to.href}`);
  if (duration) await sleep(duration, undefined, ended).catch(() => {});
  else if (!ended.signal.aborted) {
    note('Ctrl-C stops it.');
    await once(ended.signal, 'abort');
  }
  const failure = await recording.stop();
  const words = `${out}: ${countsInWords(recording.counts)}.`;
  if (failure) throw new CliError('write-failed', `Not all could be written (${failure}). ${words}`);
  emit({ file: out, ...recording.counts }, () => words);
}
