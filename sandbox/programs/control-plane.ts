import { closeSync, writeSync } from 'node:fs';
import { readAssembly } from '../assembly.ts';
import { startLocalAws } from '../aws/local-aws.ts';
import { readSettings } from '../folder.ts';
import { findHosts } from '../hosts/client.ts';

/** Whoever started this process waits on this descriptor. */
function tellStarter(answer: string): void {
  try {
    writeSync(3, answer);
    closeSync(3);
  } catch {
    // The starter was interrupted, and the next `up` finds this process by its pid.
  }
}

try {
  const dir = process.argv[2] ?? '';
  const [settings, hosts] = [readSettings(dir), await findHosts(dir)];
  if (!settings || !hosts) throw new Error(`${dir} holds no running sandbox`);
  await startLocalAws(dir, settings, readAssembly(dir), hosts);
  process.on('unhandledRejection', (error) => console.error(error));
  tellStarter('ready');
} catch (error) {
  console.error(error);
  tellStarter((error as Error).message);
  process.exit(1);
}
