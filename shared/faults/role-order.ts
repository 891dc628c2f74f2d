import { once } from 'node:events';
import { createInterface } from 'node:readline';

/** The line of JSON that a role was started with. The role exits when its input closes, which is when the agent has. */
export async function readOrder<Order>(): Promise<Order> {
  const lines = createInterface({ input: process.stdin }).once('close', () => process.exit(0));
  const [line] = await once(lines, 'line');
  return JSON.parse(line);
}
