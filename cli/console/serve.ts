import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import open from 'open';
import { markup } from '../../shared/report/markup.ts';
import { connect } from '../connect.ts';
import { emit, note, style } from '../output.ts';
import { SIGNALS } from '../run/perform.ts';
import { startConsole } from './server.ts';

/** Any local user can read a command line, so the browser is given a private file that leads to the address. */
async function openPrivately(url: string, folder: string): Promise<void> {
  const file = join(folder, 'open.html');
  const page = markup`<!doctype html><meta http-equiv="refresh" content="0;url=${url}"><title>Squall</title>`;
  writeFileSync(file, page.source, { mode: 0o600 });
  await open(file).catch(() => note('No browser could be started. Open the address yourself.'));
}

/** Resolves once the user interrupts it. */
export async function serveConsole(options: { port?: number; open: boolean }): Promise<void> {
  const { url, close } = await startConsole(await connect(), options.port);
  const interrupted = new Promise((resolve) => {
    for (const signal of SIGNALS) process.once(signal, resolve);
  });
  emit({ url }, () => [
    `The console is at ${style.bold(url)}`,
    style.dim('Anyone on this machine who has that address acts with your credentials. Ctrl-C stops the console.'),
  ]);
  const folder = mkdtempSync(join(tmpdir(), 'squall-console-'));
  try {
    if (options.open) await openPrivately(url, folder);
    await interrupted;
  } finally {
    close();
    rmSync(folder, { recursive: true, force: true });
  }
}
