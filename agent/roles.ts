import { writeSync } from 'node:fs';
import { capabilities } from './capabilities.ts';
import { launch } from './launch.ts';

/** What the bundle can be started as. A fault starts one with `host.start({ role })`. The process exits when it resolves. */
export const roles: Record<string, (args: string[]) => Promise<unknown>> = {
  inject: () => launch('inject'),
  observe: () => launch('observe'),
  capabilities: async () => writeSync(1, `${JSON.stringify(capabilities())}\n`),
  // Loaded on demand, so that an agent runs the code of only the faults that it has.
  'http-fault': async () => (await import('./roles/http-fault.ts')).serveHttpFault(),
  'close-idle': async () => (await import('./roles/close-idle.ts')).closeIdleConnections(),
  'traffic-record': async () => (await import('./roles/traffic-record.ts')).serveRecorder(),
  'traffic-replay': async () => (await import('./roles/traffic-replay.ts')).replayTraffic(),
  'dns-proxy': async () => (await import('../shared/faults/network/dns/proxy.ts')).serveDnsProxy(),
  'network-probe': async (args) => (await import('../shared/faults/network/shaping/probe.ts')).probeQueue(args),
  'packet-delay': async ([config = '']) =>
    (await import('./roles/packet-delay/serve.ts')).servePacketDelay(JSON.parse(config)),
  'jvm-attach': async () => (await import('../shared/faults/jvm/attach.ts')).attach(),
  'mysql-holder': async () => (await import('../shared/faults/database/holder.ts')).holdConnections(),
};
