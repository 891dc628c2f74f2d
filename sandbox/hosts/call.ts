import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Progress, Reply, Request } from './protocol.ts';
import { shortSocketPath } from './socket-path.ts';

export const CONTROL_SOCKET = 'control.sock';

/** The part of a sandbox folder that belongs to its hosts. */
export function hostsFolder(dir: string, ...parts: string[]): string {
  return join(dir, 'hosts', ...parts);
}

export interface CallOptions {
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

export async function call<Result>(dir: string, request: Request, options: CallOptions = {}): Promise<Result> {
  const address = shortSocketPath(hostsFolder(dir), CONTROL_SOCKET);
  const socket = connect({ path: address.path, signal: options.signal });
  try {
    await once(socket, 'connect').finally(address.close);
    socket.write(`${JSON.stringify(request)}\n`);
    for await (const line of createInterface({ input: socket })) {
      const reply = JSON.parse(line) as Reply;
      if ('error' in reply) throw new Error(reply.error);
      if ('result' in reply) return reply.result as Result;
      options.onProgress?.(reply.progress);
    }
    throw new Error(`The hosts of the sandbox in ${dir} stopped before they answered.`);
  } finally {
    socket.destroy();
  }
}
