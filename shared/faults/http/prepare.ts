import { counted } from '../../run/outcomes.ts';
import type { HostFault, PreparedFault } from '../fault.ts';
import type { Host } from '../host.ts';
import type { RequestArgs } from './arguments.ts';
import { addMissedRequests } from './exposure.ts';
import { INTERCEPT_TOOLS, prepareInterception } from './intercept/intercept.ts';
import type { Action, Rule, Tally } from './rule.ts';

export const httpFamily: Pick<HostFault, 'family' | 'claims' | 'tools' | 'reconnectsClients'> = {
  family: 'http',
  claims: ['http-proxy'],
  tools: INTERCEPT_TOOLS,
  reconnectsClients: true,
};

/** Header values stay out of reports, since they may be credentials. */
function describeRequests(args: RequestArgs): string {
  return [
    `${args.percent}% of ${args.direction}`,
    args.method?.join(' or '),
    `requests on port ${args.port}`,
    args.path && `for ${args.path.join(' or ')}`,
    args.header && `with a matching ${args.header.map(([name]) => name).join(' and ')}`,
    args.count && `(at most ${args.count})`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** `done` says what happens to a request, such as "answered with 503". `seen` says it of the measured ones, if that differs. */
export async function prepareHttpFault(
  host: Host,
  args: RequestArgs,
  action: Action,
  done: string,
  seen: (tally: Tally) => string = () => done,
): Promise<PreparedFault> {
  const { direction, port, method: methods, path: paths, header: headers, percent, count } = args;
  const rule: Rule = { methods, paths, headers, percent, count, action };
  const interception = await prepareInterception<Tally>(host, [{ direction, port }], args['open-connections']);
  return {
    asked: `${describeRequests(args)} ${done}`,
    reconnectClients: () => interception.start('http-fault', rule),
    inject: interception.activate,
    async verify() {
      const { requests, tally, missed, processes, notes, vanished } = await interception.status();
      const summary = `${counted(requests, 'request')} seen, ${tally.matched} matched, ${tally.changed} ${seen(tally)}`;
      const checks = tally.excluded > 0 ? [`${counted(tally.excluded, 'health check')} among them`] : [];
      const exposure = addMissedRequests(
        {
          unit: 'requests',
          affected: tally.changed - tally.excluded,
          eligible: tally.eligible,
          excluded: tally.excluded,
          requestedShare: percent / 100,
          maxAffected: count,
        },
        missed,
        tally.eligible > 0 ? tally.eligible / (tally.eligible + tally.unmatched) : 1,
      );
      const measured = [summary, ...checks, ...notes].join('; ');
      const { probePath, trafficPath } = tally;
      return { proven: tally.changed > 0, measured, exposure, processes, probePath, trafficPath, vanished };
    },
    classifyProbe({ localPort }) {
      const isEveryRequest = direction === 'inbound' && !methods && !paths && !headers;
      return isEveryRequest && localPort === port ? 'through' : undefined;
    },
    drain: interception.drain,
  };
}
