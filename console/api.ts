import type { ConsoleCalls } from '../shared/api/console-calls.ts';

export type CallName = keyof ConsoleCalls;
export type Input<Name extends CallName> = ConsoleCalls[Name]['input'];
export type Output<Name extends CallName> = ConsoleCalls[Name]['output'];

export interface Failure {
  code: string;
  message: string;
  remedy?: string;
}

/** Moves the token from the address to this origin's storage, so that links can be shared and opened in new tabs. */
export async function takeToken(): Promise<void> {
  const url = new URL(location.href);
  const token = url.searchParams.get('token');
  if (token === null) return;
  url.searchParams.delete('token');
  history.replaceState(null, '', url);
  // Any page can link here with a wrong token, which must not lock the user out.
  const known = localStorage.getItem('token');
  if (known === null || (known !== token && (await post('forms', {}, token)).ok)) localStorage.setItem('token', token);
}

const NO_SERVER: Failure = {
  code: 'no-console',
  message: 'The console has stopped. Runs go on without it.',
  remedy: 'Start it again with `squall console`.',
};

const SILENT_SERVER: Failure = {
  code: 'silent-console',
  message: 'The console does not answer.',
  remedy: 'Look at its terminal. `squall kill` works without it.',
};

/** Longer than the server waits for each. A suspended server must not leave these looking current or under way. */
const PATIENCE_MS: Partial<Record<CallName, number>> = {
  status: 15_000,
  getRun: 15_000,
  abortRun: 15_000,
  kill: 45_000,
};

function post(name: CallName, input: object, token: string | null, left?: AbortSignal): Promise<Response> {
  const headers = { authorization: `Bearer ${encodeURIComponent(token ?? '')}`, 'content-type': 'application/json' };
  const patienceMs = PATIENCE_MS[name];
  const signal = AbortSignal.any([left, patienceMs && AbortSignal.timeout(patienceMs)].flatMap((one) => one || []));
  return fetch(`/api/${name}`, { method: 'POST', headers, body: JSON.stringify(input), signal }).catch((error: Error) =>
    Promise.reject(error.name === 'TimeoutError' ? SILENT_SERVER : NO_SERVER),
  );
}

/** Rejects with a `Failure`. */
export async function call<Name extends CallName>(
  name: Name,
  input: Input<Name>,
  signal?: AbortSignal,
): Promise<Output<Name>> {
  const response = await post(name, input, localStorage.getItem('token'), signal);
  const body = await response.json();
  if (!response.ok) throw body;
  return body;
}

export function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
