import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type Browser, chromium } from 'playwright-core';
import { packagePath } from '../../shared/package-path.ts';
import { systemTools } from './system-tools.ts';

export const hasChromium = (): boolean => systemTools({ chromium: 'chromium' });

/** The system's Chromium, which calls nobody in the background. */
export function launchChromium(): Promise<Browser> {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  const quiet = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((what) => `--disable-${what}`);
  return chromium.launch({ executablePath, args: [...quiet, '--no-first-run'] });
}

export interface TestConsole {
  url: string;
  origin: string;
  /** Gives the exit code. */
  stop(): Promise<number>;
}

/** The real command, on a free port. With `openWith` as its whole PATH, it also tries to start a browser. */
export async function runConsole(sandbox: string, { openWith }: { openWith?: string } = {}): Promise<TestConsole> {
  const args = [packagePath('bin/squall'), 'console', '--port', '0', '--json', ...(openWith ? [] : ['--no-open'])];
  const child = spawn(process.execPath, args, {
    env: { ...process.env, SQUALL_SANDBOX: sandbox, PATH: openWith ?? process.env.PATH },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit').then(([code]) => code);
  const [printed] = await Promise.race([once(child.stdout, 'data'), exited.then(() => ['{}'])]);
  const { url } = JSON.parse(String(printed));
  if (!url) throw new Error(`The console did not start: ${printed}`);
  return {
    url,
    origin: new URL(url).origin,
    stop() {
      child.kill();
      return exited;
    },
  };
}
