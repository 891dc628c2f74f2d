import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { packagePath } from '../../shared/package-path.ts';
import { systemTools } from '../../test/support/system-tools.ts';

const VERSION = '3.13.1';
const FOLDER = packagePath('.cache/wiremock');

/** WireMock as a proxy that records. It keeps what passes in memory, and writes files only when told to stop. */
export function startWireMock(port: number, folder: string): ChildProcess {
  if (!systemTools({ java: 'default-jre-headless', mvn: 'maven' })) throw new Error('Java or Maven is missing.');
  const jar = `${FOLDER}/wiremock-standalone-${VERSION}.jar`;
  if (!existsSync(jar)) {
    const artifact = `-Dartifact=org.wiremock:wiremock-standalone:${VERSION}`;
    execFileSync('mvn', ['-q', '-B', 'dependency:copy', artifact, `-DoutputDirectory=${FOLDER}`], { cwd: folder });
  }
  const options = ['--port', String(port), '--bind-address', '127.0.0.1', '--root-dir', folder];
  // Without the last, it opens a connection to the server for every request.
  const tuning = ['--disable-request-logging', '--container-threads', '64', '--disable-connection-reuse', 'false'];
  return spawn('java', ['-jar', jar, ...options, ...tuning], { stdio: 'ignore' });
}

export async function askWireMock(port: number, method: string, path: string, body?: object): Promise<unknown> {
  const response = await fetch(`http://127.0.0.1:${port}/__admin/${path}`, { method, body: JSON.stringify(body) });
  const text = await response.text();
  if (!response.ok) throw new Error(`WireMock answered ${response.status}: ${text}`);
  return text && JSON.parse(text);
}
