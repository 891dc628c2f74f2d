import type * as z from 'zod';
import { HEADER_NAME } from '../proxy/message.ts';
import { httpUrl } from '../template/address.ts';
import {
  DAY,
  durationBetween,
  Invalid,
  listOf,
  MINUTE,
  matching,
  parseNumber,
  percentBetween,
  plain,
  scalar,
  sizeBetween,
  textUpTo,
  within,
} from '../units/index.ts';
import { TRACEPARENT } from './calls.ts';
import { parseIgnoreRule } from './compare/ignore.ts';
import type { RedactionRules } from './redact.ts';
import { DEFAULT_RETENTION_DAYS, RETENTION_DAYS } from './stored/retention.ts';

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600 };
const RATE_EXAMPLE = 'a rate such as 50/s or 600/m';

export const recordingName = matching(
  /^[A-Za-z0-9][\w.-]{0,63}$/,
  'up to 64 ASCII letters, digits, -, _ and ., such as orders-evening',
);
export const headerName = matching(HEADER_NAME, "a header's name, such as x-request-id").transform((name) =>
  name.toLowerCase(),
);

export const baseUrl = httpUrl.refine((url) => !/[?#]|\$\{/.test(url), {
  error: 'requests bring their own query, and go to one fixed address',
  params: { remedy: 'Write a URL such as http://orders.internal.' },
});

/** Requests a second. */
export const rate = scalar(RATE_EXAMPLE, (typed) => {
  const [, amount = '', unit = 's'] =
    /^(.*?)\s*(?:rps|\/\s*(?:(s)(?:ec|econd)?|(m)(?:in|inute)?|(h)(?:r|our)?))?$/i
      .exec(plain(typed))
      ?.filter((part) => part !== undefined) ?? [];
  return within(
    parseNumber(amount, RATE_EXAMPLE) / (SECONDS[unit.toLowerCase()] ?? 1),
    0.01,
    100_000,
    (value) => `${value}/s`,
  );
});

export const speed = scalar('a multiple such as 2x', (typed) =>
  within(parseNumber(plain(typed).replace(/\s*[x×]$/i, ''), 'a multiple such as 2x or 0.5x'), 0.01, 1_000_000),
);

export const ignoreRule = scalar(
  'a path such as body.items[*].id',
  (typed) => {
    if (typed.length > 500) throw new Invalid('longer than 500 characters', 'Shorten it.');
    parseIgnoreRule(typed);
    return typed.trim();
  },
  { type: 'string' },
);

const RETENTIONS = RETENTION_DAYS.map((days) => `${days}d`).join(', ');

/** In days. */
export const retention = durationBetween(DAY, 365 * DAY)
  .refine((ms) => RETENTION_DAYS.includes(ms / DAY), {
    error: 'recordings are not kept for that long',
    params: { remedy: `Use one of ${RETENTIONS}.` },
  })
  .transform((ms) => ms / DAY)
  .prefault(`${DEFAULT_RETENTION_DAYS}d`)
  .describe(`How long S3 keeps the recording: ${RETENTIONS}. ${DEFAULT_RETENTION_DAYS}d by default.`);

export const timeout = durationBetween(10, 10 * MINUTE);
const names = listOf(textUpTo(100), 50);

/** What `squall record` takes both here and on hosts. */
export const recordArgs = {
  sample: percentBetween(0.01, 100).prefault('100%').describe('The share of requests to record, chosen at random.'),
  'trace-header': headerName.prefault(TRACEPARENT).describe('The header that the service passes on to its own calls.'),
  redact: names.optional().describe('Also redacts headers, parameters and fields of these names.'),
  keep: names.optional().describe('Leaves headers, parameters and fields of these names as they are.'),
  'max-body': sizeBetween(1024, 64 * 2 ** 20)
    .prefault('8MiB')
    .describe('Of a larger body only a digest is kept: 1KiB to 64MiB.'),
};

export interface RecorderSettings extends RedactionRules {
  samplePercent: number;
  /** In lower case. */
  traceHeader: string;
  mostBodyBytes: number;
}

export function settingsOf(args: z.output<z.ZodObject<typeof recordArgs>>): RecorderSettings {
  const { sample, redact, keep } = args;
  return { samplePercent: sample, traceHeader: args['trace-header'], mostBodyBytes: args['max-body'], redact, keep };
}
