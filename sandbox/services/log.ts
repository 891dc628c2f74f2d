import { closeSync, mkdirSync, openSync, readFileSync, renameSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';

const MAX_LOG_BYTES = 8 * 2 ** 20;

const getLogDirectory = (dir: string): string => join(dir, 'logs', 'services');

/** `replicaNumber` counts from 1. */
function getLogPath(dir: string, serviceName: string, replicaNumber: number): string {
  return join(getLogDirectory(dir), `${serviceName}.${replicaNumber}.log`);
}

export function removeLogs(dir: string): void {
  rmSync(getLogDirectory(dir), { recursive: true, force: true });
}

/** One replica's output. At MAX_LOG_BYTES the file is rotated to `PATH.old`. */
export class ReplicaLog {
  readonly path: string;
  #descriptor: number;
  #sizeBytes = 0;

  constructor(dir: string, serviceName: string, replicaNumber: number) {
    mkdirSync(getLogDirectory(dir), { recursive: true });
    this.path = getLogPath(dir, serviceName, replicaNumber);
    this.#descriptor = openSync(this.path, 'w');
  }

  write(data: Buffer): void {
    try {
      if (this.#sizeBytes > MAX_LOG_BYTES) {
        renameSync(this.path, `${this.path}.old`);
        const previous = this.#descriptor;
        this.#descriptor = openSync(this.path, 'w');
        this.#sizeBytes = 0;
        closeSync(previous);
      }
      this.#sizeBytes += writeSync(this.#descriptor, data);
    } catch {
      // A full disk loses output, and must not end the supervisor and with it every host.
    }
  }

  readTail(lineCount: number): string {
    return readFileSync(this.path, 'utf8').trimEnd().split('\n').slice(-lineCount).join('\n').slice(-8000);
  }
}
