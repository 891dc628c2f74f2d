import { expect } from 'vitest';
import { nodeOn, processesOn, webServer } from '../agent/support/observe.ts';
import { eventually } from '../agent/support/rig.ts';

export const urlOf = (host, path = '/') => `http://${host.address}:8080${path}`;

/** `code` is curl's: 7 is a refusal, 28 a time-out and 56 a reset. */
export async function call(from, url, ...options) {
  const format = '\n%{http_code} %{time_total}';
  const { code, stdout } = await from.exec(['curl', '-sg', '-m', '20', '-w', format, ...options, url]);
  const [, body, status, seconds] = /^(.*)\n(\d+) (\S+)$/s.exec(stdout);
  return { code, body, status: Number(status), ms: seconds * 1000 };
}

export async function serveOnBoth(host, peer) {
  await Promise.all([webServer(host), webServer(peer)]);
}

export async function proxyOn(host) {
  const { pid } = (await processesOn(host)).find(({ command }) => command.endsWith('.cjs http-fault'));
  return { pid, port: Number(/:(\d+) /.exec(await host.sh(`ss -Htlnp | grep pid=${pid},`))[1]) };
}

/** A client that sends one request, keeps its connection and notes in a file what it hears. */
export async function lingeringClient(from, to, path = '/') {
  const file = `/tmp/heard-${Math.random().toString(36).slice(2)}`;
  const code = `const note = (text) => require('fs').appendFileSync('${file}', text + '\\n');
    const socket = require('net').connect(8080, '${to.address}', () => socket.write('GET ${path} HTTP/1.1\\r\\nHost: a\\r\\n\\r\\n', () => note('sent')));
    socket.on('data', note).on('error', (error) => note(error.code)).on('close', () => note('closed'));`;
  await from.background([nodeOn(from), '-e', code]);
  const hears = (text) => eventually(async () => expect(await from.sh(`cat ${file}`)).toContain(text));
  await hears('sent');
  return { hears };
}

/** A client that keeps opening connections. `askOnEach` then sends a request on each, and counts the statuses. */
export async function eagerClient(from, to) {
  const code = `const [sockets, statuses] = [[], {}];
    const opening = setInterval(() => sockets.push(net.connect(8080, '${to.address}')), 10);
    process.on('SIGUSR2', async () => {
      clearInterval(opening);
      for (const socket of sockets) {
        socket.write('GET / HTTP/1.1\\r\\nHost: a\\r\\n\\r\\n');
        const status = String(await events.once(socket, 'data')).split(' ')[1];
        statuses[status] = (statuses[status] ?? 0) + 1;
      }
      fs.writeFileSync('/tmp/statuses', JSON.stringify(statuses));
      process.exit();
    });
    fs.writeFileSync('/tmp/eager', String(process.pid));`;
  await from.background([nodeOn(from), '-e', code]);
  await eventually(() => from.sh('test -s /tmp/eager'));
  return {
    async askOnEach() {
      await from.sh('kill -USR2 $(cat /tmp/eager)');
      return eventually(async () => JSON.parse(await from.sh('cat /tmp/statuses')));
    },
  };
}
