import type { ProbePath } from '../../protocol/exposure.ts';
import { isHealthCheckPath } from '../../protocol/probes.ts';
import type { Decision, Rewrite } from '../../proxy/hooks.ts';
import { headerValues, type RequestHead, type ResponseHead } from '../../proxy/message.ts';
import { isGeneratedRequest, isGuardProbe, isHealthCheck } from './exposure.ts';

export type Header = [name: string, value: string];

export interface Changes {
  status?: number;
  method?: string;
  target?: string;
  headers?: Header[];
  removeHeaders?: string[];
  body?: string;
}

export type Action =
  | { kind: 'answer'; status: number; headers: Header[]; body: string }
  | { kind: 'delay'; delayMs: number; jitterMs: number }
  | { kind: 'abort'; at: 'request' | 'response' }
  | { kind: 'rewrite'; request?: Changes; response?: Changes };

/** What the proxy is told: which requests, and what to do to them. */
export interface Rule {
  methods?: string[];
  paths?: string[];
  headers?: Header[];
  percent: number;
  count?: number;
  action: Action;
}

export interface Tally {
  matched: number;
  /** Those on which the action has taken place. A response can be changed only once it comes. */
  changed: number;
  /** The part of `changed` that was guard probes, or health checks that the rule does not select explicitly. */
  excluded: number;
  /** The other requests, by whether they matched. */
  eligible: number;
  unmatched: number;
  probePath?: ProbePath;
  trafficPath?: ProbePath;
  /** Delays that ran their whole time, and their sum. */
  delays: number;
  delayedMs: number;
}

/** `*` stands for any text. Unlike a regular expression, no request can make it slow. */
export function wildcard(pattern: string): (text: string) => boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return (text) => text === first;
  return (text) => {
    let from = first.length;
    for (const part of middle) {
      const at = text.indexOf(part, from);
      if (at < 0) return false;
      from = at + part.length;
    }
    return text.startsWith(first) && text.endsWith(last) && from <= text.length - last.length;
  };
}

/** As the proxy holds a header: one character a byte. */
const onTheWire = (text: string): string => Buffer.from(text).toString('latin1');

function pathTest(pattern: string): (target: string) => boolean {
  const fits = wildcard(pattern.replace(/[^!-~]+/g, encodeURIComponent));
  const ignored = pattern.includes('?') ? /^https?:\/\/[^/?]*/ : /^https?:\/\/[^/?]*|\?.*/g;
  return (target) => fits(target.replace(ignored, ''));
}

export function matcher({ methods, paths, headers = [] }: Partial<Rule>): (request: RequestHead) => boolean {
  const pathTests = paths?.map(pathTest);
  const headerTests = headers.map(([name, value]) => [name.toLowerCase(), wildcard(onTheWire(value))] as const);
  return (request) =>
    (methods?.includes(request.method) ?? true) &&
    (pathTests?.some((fits) => fits(request.target)) ?? true) &&
    headerTests.every(([name, fits]) => headerValues(request.headers, name).some(fits));
}

function inBytes<Given extends Changes>({ headers, body, ...rest }: Given): Omit<Given, 'headers' | 'body'> & Rewrite {
  return { ...rest, headers: headers?.flat().map(onTheWire), body: body === undefined ? undefined : Buffer.from(body) };
}

function decisionFor(action: Action, tally: Tally, random: () => number, isExcluded: boolean): () => Decision {
  const recordChange = (): void => {
    tally.changed += 1;
    if (isExcluded) tally.excluded++;
  };
  const atOnce = (decide: () => Decision) => (): Decision => {
    recordChange();
    return decide();
  };
  const fixed = (decision: Decision, onResponse: boolean): (() => Decision) => {
    if (!onResponse) return atOnce(() => decision);
    // A response that switches protocols is passed on as it is.
    const response = ({ status }: ResponseHead): void => {
      if (status !== 101 || decision.abort) recordChange();
    };
    return () => ({ ...decision, tap: { response } });
  };
  switch (action.kind) {
    case 'answer':
      return fixed({ answer: inBytes(action) }, false);
    case 'abort':
      return fixed({ abort: action.at }, action.at === 'response');
    case 'rewrite': {
      const { request, response } = action;
      return fixed({ request: request && inBytes(request), response: response && inBytes(response) }, !request);
    }
    case 'delay': {
      const delayed = (ms: number): void => {
        tally.delays++;
        tally.delayedMs += ms;
      };
      const { delayMs, jitterMs } = action;
      return atOnce(() => ({
        delayMs: Math.max(1, Math.round(delayMs + jitterMs * (2 * random() - 1))),
        tap: { delayed },
      }));
    }
  }
}

/** A pattern such as `/*` covers health checks without selecting them. */
function createExplicitMatcher({ paths = [], headers }: Rule): (request: RequestHead) => boolean {
  if (headers) return () => true;
  return matcher({ paths: paths.filter((path) => !path.includes('*') || isHealthCheckPath(path.replaceAll('*', ''))) });
}

export function follow(
  rule: Rule,
  random = Math.random,
): { tally: Tally; decide(request: RequestHead): Decision | undefined } {
  const tally: Tally = { matched: 0, changed: 0, excluded: 0, eligible: 0, unmatched: 0, delays: 0, delayedMs: 0 };
  const matches = matcher(rule);
  const matchesExplicitly = createExplicitMatcher(rule);
  const decideEligible = decisionFor(rule.action, tally, random, false);
  const decideExcluded = decisionFor(rule.action, tally, random, true);
  let remainingCount = rule.count ?? Number.POSITIVE_INFINITY;
  return {
    tally,
    decide(request) {
      const isProbe = isGuardProbe(request);
      const isExcluded = isProbe || (isHealthCheck(request) && !matchesExplicitly(request));
      const isMatch = matches(request);
      const pathKey = isProbe ? 'probePath' : isGeneratedRequest(request) && 'trafficPath';
      if (pathKey && tally[pathKey] !== 'through')
        tally[pathKey] = isMatch && remainingCount > 0 ? 'through' : 'around';
      if (!isMatch) {
        if (!isExcluded) tally.unmatched++;
        return undefined;
      }
      tally.matched++;
      if (!isExcluded) tally.eligible++;
      if (remainingCount === 0 || random() * 100 >= rule.percent) return undefined;
      if (isExcluded) return decideExcluded();
      remainingCount--;
      return decideEligible();
    },
  };
}
