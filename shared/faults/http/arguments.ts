import * as z from 'zod';
import { FRAMING_HEADERS, HEADER_NAME } from '../../proxy/message.ts';
import { choice, count, Invalid, listOf, matching, percentBetween, port, scalar } from '../../units/index.ts';
import type { Header } from './rule.ts';

const MAX_BODY_LENGTH = 8192;
const MAX_HEADER_LENGTH = 1024;
const HEADER_EXAMPLE = 'a header such as "x-canary: true"';

function readName(typed: string, toChange: boolean): string {
  const name = typed.trim();
  if (!HEADER_NAME.test(name)) throw new Invalid('not the name of a header', 'Use letters, digits and hyphens.');
  if (toChange && FRAMING_HEADERS.includes(name.toLowerCase())) {
    throw new Invalid(`${name} frames the message, so only the proxy sets it`, 'Remove it.');
  }
  return name;
}

/** `Name: value` texts, or the maps that YAML makes of them when they have no quotes. */
function headerList(toChange: boolean): z.ZodType<Header[]> {
  const header = scalar(
    HEADER_EXAMPLE,
    (typed): Header => {
      const colon = typed.indexOf(':');
      if (colon < 0) throw new Invalid('a header needs a name, a colon and a value', `Write ${HEADER_EXAMPLE}.`);
      if (typed.length > MAX_HEADER_LENGTH)
        throw new Invalid(`longer than ${MAX_HEADER_LENGTH} characters`, 'Shorten it.');
      if (/\p{Cc}/u.test(typed.trim()))
        throw new Invalid('the header holds a control character', 'Keep it to one line.');
      return [readName(typed.slice(0, colon), toChange), typed.slice(colon + 1).trim()];
    },
    { type: ['string', 'object'] },
  );
  const asTexts = (item: unknown): unknown[] =>
    item && typeof item === 'object'
      ? Object.entries(item).map(([name, value]) => (typeof value === 'object' ? value : `${name}: ${value}`))
      : [item];
  return z.preprocess((input) => [input].flat().flatMap(asTexts), z.array(header).min(1).max(20).meta({ orOne: true }));
}

export const headersToSet = headerList(true);
export const headersToRemove = listOf(
  scalar("a header's name", (typed) => readName(typed, true).toLowerCase(), { type: 'string' }),
  20,
);
export const method = choice(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS']);
export const body = scalar('some text', (typed) => {
  if (typed.length > MAX_BODY_LENGTH) throw new Invalid(`longer than ${MAX_BODY_LENGTH} characters`, 'Shorten it.');
  return typed;
});

const filled = <T>(list: z.ZodType<T[]>): z.ZodType<T[]> =>
  list.refine((items) => items.length > 0, {
    error: 'the list is empty',
    params: { remedy: 'Add an item, or remove the key.' },
  });

/** Which requests a fault acts on. */
export const requestArgs = {
  port: port.describe("The server's port: on this host when inbound, and on the host that is called when outbound."),
  direction: choice(['inbound', 'outbound'], { in: 'inbound', ingress: 'inbound', out: 'outbound', egress: 'outbound' })
    .prefault('inbound')
    .describe('`inbound` acts on requests to a server on this host, and `outbound` on requests that this host sends.'),
  method: filled(listOf(method, 7)).optional().describe('Only requests with one of these methods. All by default.'),
  path: filled(listOf(matching(/^[/*]\P{Cc}{0,1023}$/u, 'a path that starts with / or *, such as /orders/*'), 20))
    .optional()
    .describe(
      'Only requests for one of these paths. `*` stands for any text. The query counts only if the path has a `?`.',
    ),
  header: headerList(false)
    .optional()
    .describe('Only requests with all of these headers, each as `name: value`. `*` stands for any text in a value.'),
  percent: percentBetween(0.01, 100)
    .prefault('100%')
    .describe('The share of matching requests to act on, chosen at random: 0.01% to 100%.'),
  count: count(1, 1_000_000_000)
    .optional()
    .describe('The most requests to act on, on each host: 1 to 1000000000. No limit by default.'),
  'open-connections': choice(['close', 'keep', 'reset'])
    .prefault('close')
    .describe(
      'How connections that are already open come under the fault. `close` closes each between two requests, so that its client reconnects. `reset` resets them at once, and fails any request under way. `keep` leaves them outside the fault.',
    ),
};

export type RequestArgs = z.output<z.ZodObject<typeof requestArgs>>;
