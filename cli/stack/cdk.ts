import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { packagePath } from '../../shared/package-path.ts';
import { stackName } from '../aws-settings.ts';
import { CliError } from '../errors.ts';

export interface Shipment {
  assembly: string;
  /** An empty folder to work in, so that a cdk.json of the user's has no say. */
  scratch: string;
  region: string;
}

/** Its output goes to stderr, so that stdout holds only our result. */
function runNode(what: string, args: string[], options: { cwd?: string; env: NodeJS.ProcessEnv }): void {
  const env = { ...process.env, CDK_DISABLE_CLI_TELEMETRY: 'true', ...options.env };
  const { status } = spawnSync(process.execPath, args, { cwd: options.cwd, env, stdio: ['inherit', 2, 2] });
  if (status !== 0) throw new CliError('deploy-failed', `${what} failed; the lines above say why.`);
}

/** Gives the number of resources of each type. */
export function synthesise(folder: string, policyFile = '', concurrency?: number): Record<string, number> {
  const env = { CDK_OUTDIR: folder, SQUALL_CONFIG: policyFile, SQUALL_ACCOUNT_CONCURRENCY: String(concurrency ?? '') };
  runNode('Synthesis', [packagePath('dist/infra/app.js')], { env });
  const { Resources } = JSON.parse(readFileSync(join(folder, `${stackName()}.template.json`), 'utf8'));
  const counts: Record<string, number> = {};
  for (const { Type } of Object.values<{ Type: string }>(Resources)) counts[Type] = (counts[Type] ?? 0) + 1;
  return counts;
}

function runCdk(command: string, flags: string[], { assembly, scratch, region }: Shipment): void {
  const cdk = createRequire(import.meta.url).resolve('aws-cdk/bin/cdk');
  // The CDK also heeds AWS_DEFAULT_REGION, and would deploy where our other commands do not look.
  const options = { cwd: scratch, env: { AWS_REGION: region } };
  runNode(`\`cdk ${command}\``, [cdk, command, '--app', assembly, '--no-notices', ...flags], options);
}

export function cdkBootstrap(shipment: Shipment): void {
  runCdk('bootstrap', [], shipment);
}

/** Gives the stack's outputs. */
export function cdkDeploy(shipment: Shipment, yes?: boolean): Record<string, string> {
  const outputs = join(shipment.scratch, 'outputs.json');
  runCdk('deploy', ['--require-approval', yes ? 'never' : 'broadening', '--outputs-file', outputs], shipment);
  return JSON.parse(readFileSync(outputs, 'utf8'))[stackName()];
}
