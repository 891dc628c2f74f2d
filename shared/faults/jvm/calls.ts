import type * as z from 'zod';
import { choice, complain, count, flag, matching, percentBetween, textUpTo } from '../../units/index.ts';
import type { PreparedFault } from '../fault.ts';
import type { Host } from '../host.ts';
import { matchArgs, type ProcessMatch, requireMatcher } from '../process/match.ts';
import { prepareInJvms, times } from './prepare.ts';
import type { Figures, Settings } from './session.ts';

const IDENTIFIER = '[\\p{L}_$][\\p{L}\\p{N}_$]{0,200}';
const DOTTED = new RegExp(`^${IDENTIFIER}(\\.${IDENTIFIER}){0,30}$`, 'u');
export const className = matching(
  DOTTED,
  'a full class name such as com.shop.Orders, or com.shop.Orders$Cache for a nested one',
);
const methodName = matching(new RegExp(`^${IDENTIFIER}$`, 'u'), "a method's name with no brackets, such as findOrder");

/** The arguments that each preset may be narrowed by. */
const FILTERS = {
  jdbc: ['driver', 'statement', 'table'],
  servlet: ['path', 'http-method'],
  jedis: ['command', 'key'],
  dubbo: ['service', 'version', 'side', 'method'],
} as const;
type Preset = keyof typeof FILTERS;
const PRESETS = Object.keys(FILTERS) as Preset[];

export const methodArgs = {
  ...matchArgs,
  class: className.describe('The class or interface that declares the method.'),
  subtypes: flag.optional().describe('Whether overrides in the subtypes of "class" are hit too. They are by default.'),
  method: methodName.describe("The method's name. Every overload is covered."),
  percent: percentBetween(0.01, 100).prefault('100%').describe('The share of matching calls to hit, 0.01% to 100%.'),
  count: count(1, 1e9).optional().describe('Stop after this many hits in each JVM, 1 to 1000000000.'),
};

export const callArgs = {
  ...methodArgs,
  class: className.optional().describe(methodArgs.class.description ?? ''),
  method: methodName.optional().describe('With "class", the method, in every overload. With dubbo, the remote method.'),
  preset: choice(PRESETS).optional().describe('Hits the calls of a library, in place of "class".'),
  driver: matching(DOTTED, "a package's name, such as com.mysql")
    .optional()
    .describe("jdbc: the driver's package, such as com.mysql or org.postgresql. Every driver by default."),
  statement: choice(['select', 'insert', 'update', 'delete', 'replace', 'merge', 'call'])
    .optional()
    .describe('jdbc: the kind of statement.'),
  table: matching(/^[\p{L}\p{N}_$.]{1,200}$/u, "a table's name with no quotes, such as orders or shop.orders")
    .optional()
    .describe('jdbc: a table that the statement names, in any letter case.'),
  path: matching(/^[/*][^\s?#]{0,500}$/, 'a path with no query, such as /orders or /orders/*')
    .optional()
    .describe('servlet: the whole path of the request. * stands for any text.'),
  'http-method': choice(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'])
    .optional()
    .describe("servlet: the request's method."),
  command: matching(/^[a-z][\w.]{0,40}$/i, 'one Redis command, such as GET')
    .optional()
    .describe('jedis: the Redis command, in any letter case.'),
  key: textUpTo(500).optional().describe("jedis: the command's first argument. * stands for any text."),
  service: className.optional().describe("dubbo: the service's interface."),
  version: matching(/^\S{1,100}$/, 'a version such as 1.0.0')
    .optional()
    .describe("dubbo: the service's version."),
  side: choice(['consumer', 'provider']).optional().describe('dubbo: where calls are hit. Both by default.'),
};

type Filter = (typeof FILTERS)[Preset][number];
export type Calls = ProcessMatch & { preset?: Preset; subtypes?: boolean; percent: number; count?: number } & {
  [Key in Filter | 'class']?: string;
};

export function checkCalls(args: Calls, context: z.RefinementCtx): void {
  requireMatcher(args, context);
  const { preset } = args;
  for (const key of ['class', 'subtypes'] as const) {
    if (preset && args[key] !== undefined)
      complain(context, 'a preset chooses its own classes', 'Remove one of the two.', [key]);
  }
  if (!preset && !(args.class && args.method)) {
    complain(context, 'no calls are named', 'Give "class" and "method", or a "preset".');
  }
  if (/^(java\.lang|squall)\./.test(args.class ?? '')) {
    complain(context, 'the fault itself runs on this class', 'Choose a class of the application.', ['class']);
  }
  for (const owner of PRESETS.filter((one) => one !== preset)) {
    for (const key of FILTERS[owner].filter((one) => args[one] !== undefined && (preset || one !== 'method'))) {
      complain(context, `this narrows only the preset ${owner}`, `Remove it, or use preset: ${owner}.`, [key]);
    }
  }
}

function describeCalls(args: Calls): string {
  const filters = args.preset ? FILTERS[args.preset].flatMap((key) => (args[key] ? `${key} ${args[key]}` : [])) : [];
  const narrowed = filters.length > 0 ? ` with ${filters.join(', ')}` : '';
  const calls = args.preset ? `${args.preset} calls${narrowed}` : `calls to ${args.class}.${args.method}`;
  return `${args.percent}% of ${calls}${args.count ? `, at most ${times(args.count)}` : ''}`;
}

function whyNotFired(args: Calls, { types = 0, methods = 0, seen = 0, preempted = 0 }: Figures): string {
  if (preempted > 0) return 'another fault on the same method ended every call first';
  if (types === 0) return `the JVM has not loaded ${args.class ?? `the classes of ${args.preset}`}`;
  if (methods === 0 && args.class) {
    const holders = args.subtypes === false ? 'has' : 'and its subtypes have';
    return `${args.class} ${holders} no code for ${args.method}. For an inherited method, name the class that declares it`;
  }
  return seen === 0 ? 'no call was made' : 'none of the calls matched';
}

interface CallEffect {
  /** Completes "... on 100% of calls". */
  asked: string;
  settings: Settings;
  /** Follows the count of hits. */
  detail?(figures: Figures): string;
}

export function prepareCalls(host: Host, args: Calls, durationMs: number, effect: CallEffect): Promise<PreparedFault> {
  const { process, program, port, single, children, subtypes, 'http-method': httpMethod, command, ...rest } = args;
  return prepareInJvms(host, args, durationMs, {
    asked: `${effect.asked} on ${describeCalls(args)}`,
    settings: {
      ...rest,
      subtypes: subtypes?.toString(),
      httpMethod,
      command: command?.toUpperCase(),
      ...effect.settings,
    },
    measure(figures) {
      const { fired = 0, matched = 0 } = figures;
      if (fired === 0) return { proven: false, measured: `never fired: ${whyNotFired(args, figures)}` };
      const share = args.percent < 100 ? ` in ${matched} calls` : '';
      return { proven: true, measured: `fired ${times(fired)}${share}${effect.detail?.(figures) ?? ''}` };
    },
    getExposure(figuresByJvm) {
      const sum = (name: string): number => figuresByJvm.reduce((total, figures) => total + (figures[name] ?? 0), 0);
      const remedy = `Another fault on the same method ended ${sum('preempted')} calls first. Put the two faults in separate steps.`;
      return {
        affected: sum('fired'),
        eligible: sum('matched') + sum('preempted'),
        unit: 'calls',
        requestedShare: args.percent / 100,
        maxAffected: args.count && args.count * figuresByJvm.length,
        remedy: sum('preempted') > 0 ? remedy : undefined,
      };
    },
    left: () => 'its hooks are disabled, but its original bytecode is not restored yet',
  });
}
