import { follow } from '../../shared/faults/http/rule.ts';
import { startProxy } from '../../shared/proxy/proxy.ts';

// The proxy of an HTTP fault, on loopback, with a rule that the benchmark's requests do not match.
const [port = 0, originPort = 0] = process.argv.slice(2).map(Number);
const { decide } = follow({ paths: ['/checkout/*'], percent: 100, action: { kind: 'abort', at: 'request' } });
const host = '127.0.0.1';
await startProxy({ listen: { host, port }, upstream: () => ({ host, port: originPort }), decide });
