import type { ExecResult } from '../../sandbox/hosts/client.ts';
import { packagePath } from '../../shared/package-path.ts';
import type { TestHost } from '../../test/support/hosts.ts';
import { pythonTools } from '../../test/support/python-tools.ts';

const tools = pythonTools('chaostoolkit', ['chaostoolkit==1.21.4', 'chaostoolkit-addons==0.12.0']);

export const PYTHON = tools.program('python');
export const CHAOS = [tools.program('chaos'), '--no-version-check', '--no-log-file'];
/** What a sandbox host must be able to read. */
export const CHAOS_TOOLKIT_FOLDERS = [packagePath('bench/support'), packagePath('.cache')];

/** False, with a line that says why, when it cannot be had. */
export function installChaosToolkit(): boolean {
  const failure = tools.install();
  if (failure !== undefined) console.error(`Chaos Toolkit did not install, so its rows have no peer: ${failure}`);
  return failure === undefined;
}

/** Runs inside Chaos Toolkit's own process, which is its quickest kind of action. */
function action(func: string, args: object, name = func): object {
  return { type: 'action', name, provider: { type: 'python', module: 'freeze', func, arguments: args } };
}

export function healthProbe(url: string): object {
  return { type: 'probe', name: 'health', tolerance: 200, provider: { type: 'http', url, timeout: 1 } };
}

export function safeguard(url: string, everySeconds: number): object {
  const probes = [{ ...healthProbe(url), frequency: everySeconds }];
  const provider = { type: 'python', module: 'chaosaddons.controls.safeguards', arguments: { probes } };
  return { controls: [{ name: 'safeguard', provider }] };
}

/** Freezes a process for that many seconds, in one activity or several. */
export function freezeExperiment(pid: number, seconds: number, activities = 1): object {
  const holds = Array.from({ length: activities }, (_, index) =>
    action('hold', { seconds: seconds / activities }, `hold-${index}`),
  );
  return {
    title: 'freeze',
    description: 'Freezes one process',
    method: [action('freeze', { pid }), ...holds],
    rollbacks: [action('thaw', { pid })],
  };
}

/** On a sandbox host, where the experiment's pid means that host's process and no other. */
export function runChaosToolkit(
  host: TestHost,
  experiment: object,
  { flags = [], signal }: { flags?: string[]; signal?: AbortSignal } = {},
): Promise<ExecResult> {
  const argv = [...CHAOS, 'run', '--rollback-strategy', 'always', ...flags, 'experiment.json'];
  return host.exec(['sh', '-c', 'cd /tmp && cat >experiment.json && exec "$@"', 'sh', ...argv], {
    input: JSON.stringify(experiment),
    env: { HOME: '/tmp', PYTHONPATH: packagePath('bench/support'), PYTHONDONTWRITEBYTECODE: '1' },
    signal,
  });
}
