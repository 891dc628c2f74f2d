import * as z from 'zod';
import { countsInWords, type RecordingCounts } from '../../traffic/har/notes.ts';
import { type RecorderSettings, recordArgs, recordingName, retention, settingsOf } from '../../traffic/options.ts';
import { listOf, port } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { requestArgs } from '../http/arguments.ts';
import { addMissedRequests } from '../http/exposure.ts';
import { prepareInterception } from '../http/intercept/intercept.ts';
import type { Traffic } from '../http/intercept/redirect.ts';
import { httpFamily } from '../http/prepare.ts';

export interface RecordOrder {
  leaseUrl: string;
  source: string;
  /** Of the dependencies. */
  ports: number[];
  settings: RecorderSettings;
}

export interface RecordTally {
  counts: RecordingCounts;
  /** Requests to the service since recording began, less guard probes and health checks, which are `excluded`. */
  eligible: number;
  excluded: number;
  failure?: string;
}

export const trafficRecord = hostFault({
  ...httpFamily,
  family: 'traffic',
  type: 'traffic-record',
  summary: "Records a service's requests, and the calls that it makes to serve them, for replay. It changes none.",
  args: z.strictObject({
    port: port.describe("The service's port on this host."),
    name: recordingName.describe('What templates and `squall recordings` call the recording.'),
    'dependency-port': listOf(port, 8)
      .optional()
      .describe("Also records the service's HTTP and Redis calls to these ports. None by default."),
    ...recordArgs,
    retention,
    'open-connections': requestArgs['open-connections'],
  }),
  disruption: 2,
  async setup(host, args) {
    const ports = [...new Set(args['dependency-port'])];
    const traffic: Traffic[] = [
      { direction: 'inbound', port: args.port },
      ...ports.map((called): Traffic => ({ direction: 'outbound', port: called })),
    ];
    const interception = await prepareInterception<RecordTally>(host, traffic, args['open-connections'], true);
    return {
      asked: `${args.sample}% of requests on port ${args.port} recorded`,
      reconnectClients() {
        const order: RecordOrder = {
          leaseUrl: host.leaseUrl(),
          source: host.targetId,
          ports,
          settings: settingsOf(args),
        };
        return interception.start('traffic-record', order);
      },
      inject: interception.activate,
      async verify() {
        const { tally, missed, processes, notes, vanished } = await interception.status();
        const { counts, eligible, excluded, failure } = tally;
        // `counts.recorded` lags by one upload.
        const affected = Math.max(0, eligible - counts.notSampled - counts.dropped - counts.incomplete);
        const remedy = counts.dropped > 0 ? 'The recorder dropped requests. Lower sample or max-body.' : undefined;
        const exposure = addMissedRequests(
          { unit: 'requests', affected, eligible, excluded, requestedShare: args.sample / 100, remedy },
          missed,
        );
        const measured = [countsInWords(counts), ...notes, failure].filter(Boolean).join('; ');
        return { proven: counts.recorded > 0, measured, exposure, processes, vanished };
      },
      drain: interception.drain,
    };
  },
});
