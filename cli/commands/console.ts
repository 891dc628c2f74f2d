import { type Command, InvalidArgumentError } from 'commander';
import { serveConsole } from '../console/serve.ts';

function readPort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) {
    throw new InvalidArgumentError('Write a port from 1 to 65535, or 0 for any that is free.');
  }
  return Number(text);
}

export function register(command: Command): void {
  command
    .option('--port <number>', 'on 127.0.0.1; default 7785, or any free one if that is taken', readPort)
    .option('--no-open', 'print the address, and start no browser')
    .action(serveConsole);
}
