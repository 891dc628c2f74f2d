import { setFlagsFromString } from 'node:v8';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { FRAMING_HEADERS } from '../../shared/proxy/message.ts';
import { asBytes } from '../../shared/traffic/fields.ts';
import type { Numbered, Recording } from '../../shared/traffic/har/read-file.ts';
import { Mocks } from '../../shared/traffic/mock/mocks.ts';
import { baseUrl, headerName, ignoreRule, rate, speed, timeout } from '../../shared/traffic/options.ts';
import { replayWhole } from '../../shared/traffic/replay/whole.ts';
import { count, percentBetween, port } from '../../shared/units/index.ts';
import { badInput, EXIT } from '../errors.ts';
import { addPair, repeated } from '../options.ts';
import { emit } from '../output.ts';
import { each, fileError, portError, readAs, splitPair } from '../traffic/flags.ts';
import { openHarFile } from '../traffic/har-files.ts';
import { outsideOfIsolation, runIsolated, sealIsolation, startService } from '../traffic/isolate.ts';
import { replayLines } from '../views/replay.ts';

const DEFAULT_SIMILARITY = 80;

interface Options {
  to: string;
  rate?: number;
  speed?: number;
  concurrency: number;
  timeout: number;
  onlyHost?: string[];
  header?: string[][];
  secret?: Record<string, string>;
  compareHeader?: string[];
  ignore?: string[];
  learn?: boolean;
  allowWrites?: boolean;
  mock?: boolean;
  mockPort?: number[][];
  similarity?: number;
  isolate?: boolean;
}

function readHeader(text: string): string[] {
  const [, name = '', value = ''] = /^([^:]+):(\P{Cc}*)$/u.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('Write "name: value", on one line.');
  const known = readAs(headerName)(name);
  if (FRAMING_HEADERS.includes(known)) throw new InvalidArgumentError('It frames the message, so only Squall sets it.');
  return [known, asBytes(value.trim())];
}

function checkOptions(options: Options, service: string[]): void {
  const needsMock = [
    options.mockPort && '--mock-port',
    options.similarity && '--similarity',
    options.isolate && '--isolate',
  ].find(Boolean);
  if (needsMock && !options.mock) throw badInput(`${needsMock} works only with --mock.`, 'Add --mock.');
  if (Boolean(options.isolate) !== service.length > 0) {
    throw badInput(
      'Replay takes one file, and a command only with --isolate.',
      'Write: FILE --to URL --mock --isolate -- COMMAND',
    );
  }
  if (options.isolate && !/^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(options.to).hostname)) {
    throw badInput('An isolated service has only loopback.', 'Write --to http://127.0.0.1:PORT.');
  }
}

async function listenAsDependencies(mocks: Mocks, recorded: number[], moves: number[][]): Promise<void> {
  const ports = new Map(recorded.map((one) => [one, one]));
  for (const [from = 0, to = 0] of moves) {
    if (!ports.has(from))
      throw badInput(`No dependency was recorded on port ${from}.`, `Recorded: ${recorded.join(', ') || 'none'}.`);
    ports.set(from, to);
  }
  for (const [from, to] of ports) await mocks.listen(from, to).catch(portError);
}

async function* chosen(recording: Recording, hosts?: string[]): AsyncGenerator<Numbered> {
  for await (const item of recording.entries()) {
    const host = 'entry' in item && item.entry.request.origin.toLowerCase().replace(/^.*\/\//, '');
    const wanted =
      !hosts || host === false || hosts.some((one) => [host, host.replace(/:\d+$/, '')].includes(one.toLowerCase()));
    yield wanted ? item : { number: item.number, unusable: 'it went to another host' };
  }
}

async function replay(file: string, service: string[], options: Options): Promise<void> {
  checkOptions(options, service);
  const outside = options.isolate ? outsideOfIsolation() : undefined;
  if (options.isolate && !outside) {
    process.exitCode = await runIsolated();
    return;
  }
  if (outside) sealIsolation(outside);
  // Nearly all that a replay allocates is garbage at once, and V8 would grow its heap by 150 MB to collect it less often.
  setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=50');
  const recording = await openHarFile(file);
  const { notes } = recording;
  if (options.mock && !outside && !notes?.ports.length) {
    throw badInput(`${file} has no dependencies to mock.`, 'Record with --dependency, or leave out --mock.');
  }
  const threshold = (options.similarity ?? DEFAULT_SIMILARITY) / 100;
  const mocks = options.mock ? new Mocks(notes?.traceHeader ?? 'traceparent', threshold) : undefined;
  try {
    if (mocks) await listenAsDependencies(mocks, notes?.ports ?? [], options.mockPort ?? []);
    if (outside) await startService(service, options.to);
    const summary = await replayWhole(chosen(recording, options.onlyHost), {
      ...options,
      timeoutMs: options.timeout,
      headers: options.header?.flat(),
      secrets: options.secret,
      compareHeaders: options.compareHeader,
      allowWrites: options.allowWrites || outside !== undefined,
      mocks,
    }).catch(fileError('read', file));
    emit(summary, () => replayLines(summary));
    process.exitCode = summary.differed > 0 ? EXIT.failed : summary.sent > 0 ? EXIT.ok : EXIT.noResult;
  } finally {
    await mocks?.close();
  }
}

export function register(command: Command): void {
  const readMove = (text: string): number[] => splitPair(text, 'RECORDED=PORT, as in 6379=16379').map(readAs(port));
  command
    .argument('<file>', 'a HAR file, from `squall record` or a browser')
    .argument('[command...]', 'with --isolate, what starts the service')
    .requiredOption('--to <url>', 'the only address that requests go to', readAs(baseUrl))
    .option('--speed <multiple>', 'a multiple of the recorded pace, such as 10x (default: 1x)', readAs(speed))
    .addOption(new Option('--rate <rate>', 'a fixed rate, such as 50/s').argParser(readAs(rate)).conflicts('speed'))
    .option('--concurrency <count>', 'the most requests under way', readAs(count(1, 10_000)), 64)
    .addOption(new Option('--timeout <duration>', 'for each answer').argParser(readAs(timeout)).default(30_000, '30s'))
    .option('--only-host <host>', 'only entries that went to this host; may be repeated', repeated)
    .option('--allow-writes', 'also send methods other than GET, HEAD and OPTIONS')
    .option('--secret <name=value>', 'a fresh value for a header, parameter or field; may be repeated', addPair)
    .option('--header <header>', 'set "name: value" on every request; may be repeated', each(readHeader))
    .option('--compare-header <name>', 'also compare this header; may be repeated', each(readAs(headerName)))
    .option('--ignore <path>', 'such as body.items[*].id; may be repeated', each(readAs(ignoreRule)))
    .option('--learn', 'send a request that differs again, and ignore what changes by itself')
    .option('--mock', "answer the service's own calls from the recording")
    .option('--mock-port <recorded=port>', 'mock a dependency on another port; may be repeated', each(readMove))
    .option('--similarity <percent>', 'how alike a mocked call must be (default: 80%)', readAs(percentBetween(1, 100)))
    .option('--isolate', 'start the service where it can reach only the mocks, and send writes too')
    .action(replay);
}
