import { writeSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import type { Settings } from '../hosts/protocol.ts';
import { supervise } from '../hosts/supervisor.ts';
import { ServiceError } from '../services/service.ts';

// Hosts' services may run as other users, whatever the owner's umask.
process.umask(0o022);
try {
  await supervise((await json(process.stdin)) as Settings);
  console.log('{}');
} catch (error) {
  // The launcher reads stdout. After any other error it may try process-tree hosts.
  if (error instanceof ServiceError) writeSync(1, `${JSON.stringify({ serviceError: error.message })}\n`);
  else console.error((error as Error).message);
  process.exit(1);
}
