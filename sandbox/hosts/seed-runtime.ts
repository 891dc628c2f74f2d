import { copyFileSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { RUNTIME } from '../../shared/documents/runtime.ts';
import { hashedFile } from '../../shared/documents/runtime-file.ts';
import { packagePath } from '../../shared/package-path.ts';
import { SYSTEM_PATH } from './tools.ts';

/** Hosts download the agent with curl, as on AWS. On a machine that has no curl they start with a copy. */
function seedAgent(stateDir: string): void {
  if (SYSTEM_PATH.split(':').some((directory) => existsSync(join(directory, 'curl')))) return;
  const { path, sha256 } = hashedFile(packagePath('dist/agent/agent.cjs'));
  mkdirSync(join(stateDir, 'agent'), { recursive: true });
  const target = join(stateDir, 'agent', `${sha256}.cjs`);
  if (!existsSync(target)) copyFileSync(path, target);
}

/** Puts this Node where the launch document looks for its runtime. Safe to repeat. */
export function seedRuntime(stateDir: string): void {
  const directory = join(stateDir, 'runtime', RUNTIME.sha256[process.arch === 'arm64' ? 'arm64' : 'x64']);
  mkdirSync(directory, { recursive: true });
  if (!existsSync(join(directory, 'node'))) symlinkSync(process.execPath, join(directory, 'node'));
  seedAgent(stateDir);
}
