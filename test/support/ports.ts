import { once } from 'node:events';
import { createServer } from 'node:net';

// Below the range that the kernel hands out, and in a block of this process's own.
let next = 20_000 + (process.pid % 1000) * 10;

/** For a program that must be told its port. One from `listen(0)` could be given out again before the program starts. */
export async function sparePort(): Promise<number> {
  const port = next++;
  const server = createServer();
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    return sparePort();
  }
  await once(server.close(), 'close');
  return port;
}
