const PLAIN = 'http://lb.internal';
const RESILIENT = 'http://lb.internal:81';
const ONE_API = { app: 'api', instance: 1 };
const EVERY_API = { app: 'api', instance: 3 };
const only = (app) => ({ app, instance: 1 });
const WEB_POD = { cluster: 'sandbox', namespace: 'shop', app: 'web', instance: 1 };
/** The harness replaces NODE with the address of the cluster's node. */
const POD_URL = 'http://NODE:30080/index.html';
const outbound = { direction: 'outbound', port: 8080 };

/** Shell conditions that hold on some host of the target's service while the fault acts there. */
const HAS_STRESSOR = 'grep -qs stress-ng /proc/[0-9]*/comm';
const IS_HALF_FULL = '[ "$(df --output=pcent /run/uploads | tr -dc 0-9)" -ge 45 ]';

/**
 * No case states its verdict: the client's log decides it.
 *
 * `url` is what the independent client requests, and `check` is how Squall watches that URL: `guard`, `traffic`, or
 * `metric` for haproxy's own counters. `guard` and `trafficUrl` make Squall watch something else. The service met the fault if the client saw
 * a failure, a response marked as degraded, or half of its requests take `minLatencyMs`, or if `condition` held on a target.
 * Cases whose name starts with a defect's id, and those with `inCi`, run in CI. `inconclusiveCode` marks an experiment that
 * is badly designed on purpose.
 */
// biome-ignore format: one case a line reads as a table
const ROWS = [
  // Inbound network faults
  ['A3: partition of the server port, with a guard on the target', ONE_API, 'network-partition', { 'local-port': 9000 }, `${PLAIN}/home`, 'guard', { guard: { http: 'http://${target.address}:9000/health' } }],
  ['partition of every replica, with a guard on localhost', EVERY_API, 'network-partition', { 'local-port': 9000 }, `${PLAIN}/home`, 'guard', { guard: { http: 'http://localhost:9000/health' } }],
  ['partition of the only load balancer', only('lb'), 'network-partition', {}, `${PLAIN}/home`, 'guard', { unpooled: true }],
  ['one replica resets connections, without retries', ONE_API, 'network-partition', { 'local-port': 9000, mode: 'reset' }, `${PLAIN}/home`, 'guard'],
  ['one replica resets connections, with retries', ONE_API, 'network-partition', { 'local-port': 9000, mode: 'reset' }, `${RESILIENT}/home`, 'guard', { guard: { http: `${RESILIENT}/health` } }],
  ['one replica drops packets, with retries', ONE_API, 'network-partition', { 'local-port': 9000 }, `${RESILIENT}/home`, 'traffic'],
  ['total loss at every replica', EVERY_API, 'network-loss', { percent: 100, 'local-port': 9000 }, `${PLAIN}/home`, 'traffic'],
  ['heavy loss at one replica, with retries', ONE_API, 'network-loss', { percent: 50, 'local-port': 9000 }, `${RESILIENT}/home`, 'metric'],
  ['slow arriving packets at the load balancer', only('lb'), 'network-latency', { latency: '1500ms', direction: 'in', 'local-port': 80 }, `${PLAIN}/home`, 'guard'],
  ['slightly slow replicas', EVERY_API, 'network-latency', { latency: '60ms', direction: 'both', 'local-port': 9000 }, `${PLAIN}/home`, 'guard', { minLatencyMs: 120 }],

  // Network faults between the application and a dependency
  ['A19: slow PostgreSQL through a pool', EVERY_API, 'network-latency', { latency: '1500ms', 'remote-port': 5432 }, `${PLAIN}/postgres`, 'guard'],
  ['A19: slightly slow PostgreSQL through a pool', EVERY_API, 'network-latency', { latency: '100ms', 'remote-port': 5432 }, `${PLAIN}/postgres`, 'traffic', { minLatencyMs: 100 }],
  ['slow Redis, with a fallback', EVERY_API, 'network-latency', { latency: '1s', peers: ['cache.internal'] }, `${PLAIN}/redis?fallback`, 'guard'],
  ['slow HTTPS dependency, unpooled', EVERY_API, 'network-latency', { latency: '600ms', peers: ['stock.internal:443'] }, `${PLAIN}/https?unpooled`, 'traffic'],
  ['slightly slow HTTPS dependency', EVERY_API, 'network-latency', { latency: '80ms', peers: ['stock.internal:443'] }, `${PLAIN}/https`, 'metric', { minLatencyMs: 80 }],
  ['PostgreSQL is unreachable', EVERY_API, 'network-partition', { peers: ['db.internal'] }, `${PLAIN}/postgres`, 'traffic'],
  ['PostgreSQL refuses, unpooled', EVERY_API, 'network-partition', { 'remote-port': 5432, mode: 'reset' }, `${PLAIN}/postgres?unpooled`, 'metric'],
  ['PostgreSQL is unreachable, with a fallback', EVERY_API, 'network-partition', { peers: [{ app: 'db' }] }, `${PLAIN}/postgres?fallback`, 'guard'],
  ['one replica loses Redis', ONE_API, 'network-partition', { 'remote-port': 6379, mode: 'reset' }, `${PLAIN}/redis`, 'guard', { inCi: true }],
  ['one replica loses Redis, with retries', ONE_API, 'network-partition', { 'remote-port': 6379, mode: 'reset' }, `${RESILIENT}/redis`, 'traffic'],
  ['the HTTPS dependency is cut off at its own host', only('stock'), 'network-partition', { 'local-port': 443 }, `${PLAIN}/https`, 'guard'],
  ['the HTTPS dependency is unreachable, with a fallback', EVERY_API, 'network-partition', { 'remote-port': 443 }, `${PLAIN}/https?fallback&unpooled`, 'metric'],
  ['DNS fails for an unpooled client', EVERY_API, 'dns-failure', { domains: ['stock.internal'] }, `${PLAIN}/https?unpooled`, 'guard'],
  ['DNS fails, with a fallback', EVERY_API, 'dns-failure', { domains: ['cache.internal'] }, `${PLAIN}/redis?unpooled&fallback`, 'traffic'],

  // HTTP faults
  ['A3: every response is 503, with a guard on the target', EVERY_API, 'http-error', { port: 9000, status: 503 }, `${PLAIN}/home`, 'guard', { guard: { http: 'http://${target.address}:9000/health' } }],
  ['A4: the load balancer responds 503, with a guard on it', only('lb'), 'http-error', { port: 80, status: 503 }, `${PLAIN}/home`, 'guard', { guard: { http: `${PLAIN}/health` } }],
  ['one replica responds 503, without retries', ONE_API, 'http-error', { port: 9000, status: 503 }, `${PLAIN}/home`, 'metric'],
  ['one replica responds 503, with retries', ONE_API, 'http-error', { port: 9000, status: 503 }, `${RESILIENT}/home`, 'guard', { inCi: true }],
  ['a fifth of the responses are 503', EVERY_API, 'http-error', { port: 9000, percent: 20 }, `${PLAIN}/home`, 'traffic', { unpooled: true }],
  ['one replica aborts requests, with retries', ONE_API, 'http-abort', { port: 9000 }, `${RESILIENT}/home`, 'metric'],
  ['slightly delayed requests', EVERY_API, 'http-delay', { port: 9000, delay: '150ms' }, `${PLAIN}/home`, 'traffic', { minLatencyMs: 150 }],
  ['requests delayed past the timeout', only('lb'), 'http-delay', { port: 80, delay: '2s' }, `${PLAIN}/home`, 'traffic'],
  ['A6: a pooled dependency responds 503', EVERY_API, 'http-error', { ...outbound, status: 503 }, `${PLAIN}/http`, 'guard'],
  ['an unpooled dependency aborts requests', EVERY_API, 'http-abort', outbound, `${PLAIN}/http?unpooled`, 'metric'],
  ['a pooled dependency responds 503, with a fallback', EVERY_API, 'http-error', outbound, `${PLAIN}/http?fallback`, 'traffic'],
  ['a quarter of the calls fail, with retries', EVERY_API, 'http-error', { ...outbound, percent: 25 }, `${PLAIN}/http?retry`, 'traffic'],
  ["a dependency's responses are rewritten at its own host", only('stock'), 'http-rewrite', { port: 8080, body: 'nonsense' }, `${PLAIN}/http`, 'guard'],
  ['a dependency is slow at its own host, with a fallback', only('stock'), 'http-delay', { port: 8080, delay: '1s' }, `${PLAIN}/http?fallback`, 'guard'],
  ['recording changes no response', ONE_API, 'traffic-record', { port: 9000, name: 'sample' }, `${PLAIN}/home`, 'guard', { condition: 'nft list tables | grep -q squall' }],

  // Process faults
  ['A7: PostgreSQL is paused by its port, with pooled sessions', only('db'), 'process-pause', { port: 5432 }, `${PLAIN}/postgres`, 'guard'],
  ['PostgreSQL is paused, with a fallback', only('db'), 'process-pause', { port: 5432 }, `${PLAIN}/postgres?fallback`, 'traffic'],
  ['Redis is paused', only('cache'), 'process-pause', { program: 'redis-server' }, `${PLAIN}/redis`, 'traffic', { inCi: true }],
  ['Redis is paused, with a fallback', only('cache'), 'process-pause', { port: 6379 }, `${PLAIN}/redis?fallback`, 'guard', { inCi: true }],
  ['one gunicorn is paused, without retries', ONE_API, 'process-pause', { port: 9000 }, `${PLAIN}/home`, 'guard'],
  ['one gunicorn is paused, with retries', ONE_API, 'process-pause', { port: 9000 }, `${RESILIENT}/home`, 'guard', { guard: { http: `${RESILIENT}/health` }, inCi: true }],
  ['one gunicorn is killed, with retries', ONE_API, 'process-kill', { port: 9000 }, `${RESILIENT}/home`, 'traffic', { trafficUrl: `${RESILIENT}/health`, inCi: true }],
  ['every gunicorn is killed', EVERY_API, 'process-kill', { port: 9000 }, `${PLAIN}/home`, 'guard', { unpooled: true }],
  ['Redis is killed, with a fallback', only('cache'), 'process-kill', { port: 6379 }, `${PLAIN}/redis?fallback`, 'metric'],
  ['nginx is killed, with a fallback', only('stock'), 'process-kill', { program: 'nginx' }, `${PLAIN}/https?fallback`, 'traffic'],
  ['nginx is killed', only('stock'), 'process-kill', { program: 'nginx' }, `${PLAIN}/https`, 'guard'],

  // Resources
  ['moderate CPU load', ONE_API, 'cpu-stress', { cores: 1, load: '30%' }, `${PLAIN}/home`, 'guard', { guard: { http: 'http://${target.address}:9000/health' }, condition: HAS_STRESSOR }],
  ['moderate memory pressure', only('db'), 'memory-stress', { size: '100MiB' }, `${PLAIN}/postgres`, 'traffic', { condition: HAS_STRESSOR }],
  ['a half-full disk', EVERY_API, 'disk-fill', { path: '/run/uploads', percent: 50 }, `${PLAIN}/write`, 'guard', { condition: IS_HALF_FULL }],
  ['a full disk', EVERY_API, 'disk-fill', { path: '/run/uploads', percent: 100, headroom: '0B' }, `${PLAIN}/write`, 'traffic'],
  ['a full disk, with a fallback', EVERY_API, 'disk-fill', { path: '/run/uploads', percent: 100, headroom: '0B' }, `${PLAIN}/write?fallback`, 'metric'],

  // Files and native code
  ['reads fail in every worker', EVERY_API, 'io-error', { port: 9000, path: '/tmp/settings.txt' }, `${PLAIN}/read`, 'guard'],
  ['reads fail, with a fallback', ONE_API, 'io-error', { port: 9000, path: '/tmp/settings.txt' }, `${PLAIN}/read?fallback`, 'traffic'],
  ['reads are slow', EVERY_API, 'io-delay', { port: 9000, path: '/tmp/settings.txt', operations: 'open', delay: '1500ms' }, `${PLAIN}/read`, 'traffic'],
  ["PostgreSQL's parser is slow in pooled sessions", only('db'), 'native-delay', { port: 5432, function: 'raw_parser', delay: '1500ms' }, `${PLAIN}/postgres`, 'guard'],
  ["PostgreSQL's parser is slightly slow in new sessions", only('db'), 'native-delay', { port: 5432, function: 'raw_parser', delay: '100ms' }, `${PLAIN}/postgres?unpooled`, 'guard', { minLatencyMs: 100 }],

  // JVM and database
  ["the JDK's web server throws", only('catalog'), 'jvm-exception', { port: 8000, class: 'sun.net.httpserver.simpleserver.FileServerHandler', method: 'handle', exception: 'java.io.IOException' }, `${PLAIN}/java`, 'guard'],
  ["the JDK's web server throws, with a fallback", only('catalog'), 'jvm-exception', { port: 8000, class: 'sun.net.httpserver.simpleserver.FileServerHandler', method: 'handle', exception: 'java.io.IOException' }, `${PLAIN}/java?fallback`, 'traffic'],
  ['MariaDB has no free connection', only('ledger'), 'mysql-pool-full', { 'target-db': 'ledger' }, `${PLAIN}/mariadb`, 'traffic'],
  ['MariaDB has no free connection, with a fallback', only('ledger'), 'mysql-pool-full', { 'target-db': 'ledger' }, `${PLAIN}/mariadb?fallback`, 'guard'],

  // Containers: BusyBox's httpd in a pod, behind a NodePort
  ['the only pod fails', WEB_POD, 'pod-failure', {}, POD_URL, 'guard', { unpooled: true }],
  ["the server's container is killed", { ...WEB_POD, container: 'httpd' }, 'container-kill', {}, POD_URL, 'guard', { unpooled: true }],
  ['the pod is slightly slow', WEB_POD, 'network-latency', { latency: '50ms', 'local-port': 8080 }, POD_URL, 'guard', { unpooled: true, minLatencyMs: 50 }],
  ['the pod is very slow', WEB_POD, 'network-latency', { latency: '1200ms', 'local-port': 8080 }, POD_URL, 'guard', { unpooled: true }],

  // Experiments that cannot give a verdict
  ['a health guard does not see a lost database', only('db'), 'network-partition', { 'local-port': 5432, mode: 'reset' }, `${PLAIN}/postgres`, 'guard', { guard: { http: `${PLAIN}/health` }, inCi: true, inconclusiveCode: 'checks-blind' }],
  ['generated health checks do not see a lost database', EVERY_API, 'network-partition', { 'remote-port': 5432, mode: 'reset' }, `${PLAIN}/postgres`, 'traffic', { trafficUrl: `${PLAIN}/health`, inconclusiveCode: 'checks-blind' }],
  ['a health guard does not see the slow dependency of a slow host', EVERY_API, 'network-latency', { latency: '600ms' }, `${PLAIN}/redis`, 'guard', { guard: { http: 'http://${target.address}:9000/health', timeout: '2s' }, inconclusiveCode: 'checks-blind' }],
  ['A5: a guard with timeout: 10s does not see a short pause', EVERY_API, 'process-pause', { port: 9000 }, `${PLAIN}/home`, 'guard', { guard: { http: 'http://${target.address}:9000/home', timeout: '10s' }, inconclusiveCode: 'checks-blind' }],
  ['A10: only the guard requests the delayed port', only('catalog'), 'http-delay', { port: 8000, delay: '50ms' }, `${PLAIN}/home`, 'guard', { guard: { http: 'http://catalog.internal:8000/item.txt' }, inconclusiveCode: 'low-exposure' }],
  ['A10: only an unrelated program asks for the failing name', ONE_API, 'dns-failure', { domains: ['db.internal'] }, `${PLAIN}/home`, 'guard', { background: { app: 'api', command: 'while :; do getent hosts db.internal; sleep 0.2; done' }, inconclusiveCode: 'low-exposure' }],
  ['A13: Redis stalls during a partition of an unused port', ONE_API, 'network-partition', { 'remote-port': 4999 }, `${PLAIN}/redis`, 'guard', { unrelatedFailure: { app: 'cache', command: 'redis-cli client pause 3000' }, inconclusiveCode: 'unrelated-breach' }],
];

export const CASES = ROWS.map(([name, target, type, args, url, check, options]) => ({
  name,
  target,
  type,
  args,
  url,
  check,
  ...options,
}));
