import type { Span } from '../checks/result.ts';
import type { Policy } from '../policy/policy.ts';
import { MINUTE } from '../units/duration.ts';

export interface Link {
  text: string;
  url: string;
}

export interface ReportContext {
  apps: Policy['apps'];
  region: string;
}

function cloudWatch(region: string): string {
  const name = encodeURIComponent(region);
  let host = `${name}.console.aws.amazon.com`;
  if (region.startsWith('cn-')) host = 'console.amazonaws.cn';
  if (region.startsWith('us-gov-')) host = 'console.amazonaws-us-gov.com';
  return `https://${host}/cloudwatch/home?region=${name}`;
}

/** The console's pages keep their state in the fragment, percent-encoded with another sign in place of `%`. */
function encode(text: string, sign: string): string {
  return encodeURIComponent(text.toWellFormed())
    .replace(/[!'()*~]/g, (reserved) => `%${reserved.charCodeAt(0).toString(16)}`)
    .replaceAll('%', () => sign);
}

/** The logs and traces of the given apps, from a minute before the span to a minute after it. */
export function consoleLinks(names: string[], span: Span, { apps, region }: ReportContext): Link[] {
  const [from, to] = [span.from - MINUTE, span.to + MINUTE];
  const time = (at: number): string => encode(new Date(at).toISOString(), '*');
  return Object.entries(apps)
    .filter(([name]) => names.includes(name))
    .flatMap(([name, { logGroups, traceService }]) => {
      const links = logGroups.map((group) => ({
        text: `${name}: logs in ${group}`,
        url: `${cloudWatch(region)}#logsV2:log-groups/log-group/${encode(group, '$25')}/log-events${encode(`?start=${from}&end=${to}`, '$')}`,
      }));
      if (traceService === undefined) return links;
      const query = `query~(expression~'${encode(`service(${JSON.stringify(traceService)})`, '*')})`;
      const context = `context~(timeRange~(end~'${time(to)}~start~'${time(from)}))`;
      return [
        ...links,
        { text: `${name}: traces`, url: `${cloudWatch(region)}#xray:traces/query?~(${query}~${context})` },
      ];
    });
}
