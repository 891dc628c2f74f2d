import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { systemTools } from '../../test/support/system-tools.ts';

const MS_PER_UNIT: Record<string, number> = { us: 0.001, ms: 1, s: 1000 };

export interface Load {
  perSecond: number;
  medianMs: number;
}

/** Keeps that many connections to a loopback port busy. Throws if any request failed. */
export async function wrk(port: number, connections: number, seconds: number): Promise<Load> {
  if (!systemTools({ wrk: 'wrk' })) throw new Error('wrk is missing.');
  const args = ['-t1', `-c${connections}`, `-d${seconds}s`, '--latency', `http://127.0.0.1:${port}/products/1`];
  const { stdout } = await promisify(execFile)('wrk', args);
  const [, median, unit = '', rate] = /50%\s+([\d.]+)(\w+).*Requests\/sec:\s+([\d.]+)/s.exec(stdout) ?? [];
  if (!Number(rate) || /Non-2xx|Socket errors/.test(stdout)) throw new Error(`Requests failed:\n${stdout}`);
  return { perSecond: Number(rate), medianMs: Number(median) * (MS_PER_UNIT[unit] ?? Number.NaN) };
}
