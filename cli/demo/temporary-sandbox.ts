import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { downSandbox } from '../../sandbox/life-cycle.ts';
import { packagePath } from '../../shared/package-path.ts';

// Its input closes when this process ends, however that happens.
const JANITOR = 'read -r _; "$@" sandbox down && rm -rf -- "$SQUALL_SANDBOX"';

/** Gives `use` a new folder for a sandbox, and leaves neither behind, even if this process is killed. */
export async function withTemporarySandbox<Result>(use: (dir: string) => Promise<Result>): Promise<Result> {
  const dir = mkdtempSync(join(tmpdir(), 'squall-demo-'));
  const janitor = spawn('sh', ['-c', JANITOR, 'janitor', process.execPath, packagePath('bin/squall')], {
    env: { ...process.env, SQUALL_SANDBOX: dir },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  janitor.unref();
  try {
    return await use(dir);
  } finally {
    await downSandbox(dir);
    rmSync(dir, { recursive: true, force: true });
    janitor.kill();
  }
}
