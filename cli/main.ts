import { showError } from './errors.ts';
import { runProgram } from './program.ts';

// When the reader has left, the command still finishes: a run must be followed to its end, and the exit code must be true.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}
process.on('uncaughtException', (error) => process.exit(showError(error)));

void runProgram(process.argv.slice(2));
