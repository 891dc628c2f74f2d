import { distance } from 'fastest-levenshtein';
import { type Call, type HttpRequest, routeOf, splitTarget } from '../calls.ts';
import { type Difference, differenceOf, safeCommand, safeText } from '../compare/answers.ts';
import { type Change, fits, parseJson, visitPairs } from '../compare/values.ts';
import { asText } from '../fields.ts';

const COMPARED_CHARACTERS = 2000;
const SHOWN_DIFFERENCES = 5;

export type Asked = { port: number } & ({ request: HttpRequest } | { command: string[] });

/** A call that the recording cannot answer. */
export interface Miss {
  call: string;
  nearest: { call: string; similarity: number; alreadyUsed: boolean; differences: Difference[] } | null;
}

interface Shape {
  /** The dependency and the operation. Calls that differ in it never answer for each other. */
  signature: string;
  args: object;
}

function fieldsOf(query: string): object {
  const params = new URLSearchParams(query);
  return Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name).join()]));
}

function contentOf(bytes: string): unknown {
  if (/^\s*[[{]/.test(bytes)) return parseJson(bytes) ?? bytes;
  return /^[\w.%[\]-]+=\S*$/.test(bytes) && !bytes.endsWith('=') ? fieldsOf(bytes) : bytes;
}

function shapeOf(call: Asked): Shape {
  if ('command' in call) {
    const [name, ...args] = call.command;
    return { signature: `${call.port} ${name}`, args: { argument: args.map(contentOf) } };
  }
  const { method, target, body } = call.request;
  const [path, query] = splitTarget(target);
  const content = body.size === 0 ? undefined : (body.sha256 ?? contentOf(body.bytes?.toString('latin1') ?? ''));
  return {
    signature: `${call.port} ${method} ${routeOf(target)}`,
    args: { path, query: fieldsOf(query), body: content },
  };
}

/** As a report may show it. A live call holds the secrets that the recorded one has lost. */
function safeCall(call: Asked): Asked {
  if ('command' in call) return { ...call, command: safeCommand(call.command) };
  return { ...call, request: { ...call.request, target: safeText(call.request.target) } };
}

function wordsOf(call: Asked): string {
  const safe = safeCall(call);
  const what =
    'command' in safe ? asText(safe.command.slice(0, 2).join(' ')) : `${safe.request.method} ${safe.request.target}`;
  return `${what.slice(0, 200)} on port ${call.port}`;
}

/** 1 less the share of characters that must change. */
function likeness({ expected, actual }: Change): number {
  if (typeof expected !== typeof actual || typeof expected === 'object') return 0;
  const [one = '', other = ''] = [expected, actual].map((value) => String(value));
  const longest = Math.max(one.length, other.length);
  const edits = distance(one.slice(0, COMPARED_CHARACTERS), other.slice(0, COMPARED_CHARACTERS));
  const unread =
    one.slice(COMPARED_CHARACTERS) === other.slice(COMPARED_CHARACTERS) ? 0 : longest - COMPARED_CHARACTERS;
  return 1 - (edits + unread) / longest;
}

/** The mean likeness of the arguments. */
function compareShapes(recorded: Shape, asked: Shape): { similarity: number; changes: Change[] } {
  const pairs: Change[] = [];
  visitPairs(recorded.args, asked.args, ({ path, expected, actual }) => {
    if ((expected ?? actual) !== undefined) pairs.push({ path: [...path], expected, actual });
  });
  const changes = pairs.filter(({ expected, actual }) => !fits(expected, actual));
  const lost = changes.reduce((sum, change) => sum + 1 - likeness(change), 0);
  return { similarity: 1 - lost / Math.max(1, pairs.length), changes };
}

export function missOf(asked: Asked): Miss {
  return { call: wordsOf(asked), nearest: null };
}

/** One replay's own copy of an entry's calls. Each answers once, in the recorded order. */
export class CallSheet {
  readonly misses: Miss[] = [];
  exact = 0;
  similar = 0;
  readonly #rows: { call: Call; shape: Shape; used: boolean }[];
  readonly #threshold: number;

  constructor(calls: Call[], threshold: number) {
    this.#rows = calls.map((call) => ({ call, shape: shapeOf(call), used: false }));
    this.#threshold = threshold;
  }

  /** By signature, then exact arguments, then the most similar at or above the threshold. */
  take(asked: Asked): Call | undefined {
    const shape = shapeOf(asked);
    const scored = [];
    for (const row of this.#rows) {
      const fitting = row.shape.signature === shape.signature;
      const score = { row, fitting, ...compareShapes(row.shape, shape) };
      if (fitting && !row.used && score.changes.length === 0) return this.#use(row, 'exact');
      scored.push(score);
    }
    scored.sort((a, b) => Number(b.fitting) - Number(a.fitting) || b.similarity - a.similarity);
    const best = scored.find(({ row, fitting }) => fitting && !row.used);
    if (best && best.similarity >= this.#threshold) return this.#use(best.row, 'similar');
    const [near] = scored;
    const nearest = near && {
      call: wordsOf(near.row.call),
      similarity: near.fitting ? Math.floor(near.similarity * 100) / 100 : 0,
      alreadyUsed: near.row.used,
      differences: compareShapes(near.row.shape, shapeOf(safeCall(asked)))
        .changes.slice(0, SHOWN_DIFFERENCES)
        .map(differenceOf),
    };
    this.misses.push({ call: wordsOf(asked), nearest: nearest ?? null });
    return undefined;
  }

  #use(row: { call: Call; used: boolean }, how: 'exact' | 'similar'): Call {
    row.used = true;
    this[how]++;
    return row.call;
  }
}
