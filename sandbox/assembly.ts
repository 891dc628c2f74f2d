import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cacheFolder } from '../shared/cache-folder.ts';
import { RUNTIME } from '../shared/documents/runtime.ts';
import { packagePath } from '../shared/package-path.ts';
import { ACCOUNT, REGION } from './aws/account.ts';
import type { CloudFormationTemplate } from './aws/stack.ts';
import { LOADER_ENV } from './node-libraries.ts';

export interface Assembly {
  stackName: string;
  template: CloudFormationTemplate;
  /** Maps each asset's `bucket/key` to its file or folder. */
  files: Map<string, string>;
}

interface AssetManifest {
  files: Record<string, { source: { path: string }; destinations: Record<string, Record<string, string>> }>;
}

const STACK_NAME = 'Squall';
const KEPT_ASSEMBLIES = 12;

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

export function assemblyKey(policyText: string, clusters: string[]): string {
  return sha256(
    fs.readFileSync(packagePath('dist/source-hash'), 'utf8') + JSON.stringify([policyText, clusters]),
  ).slice(0, 24);
}

/** Puts the synthesised stack in `DIR/assembly`, from the cache when this build has met this policy before. */
export async function installAssembly(dir: string, policyText: string, clusters: string[]): Promise<void> {
  const cache = join(cacheFolder(), 'assemblies');
  fs.mkdirSync(cache, { recursive: true });
  const cached = join(cache, assemblyKey(policyText, clusters));
  if (!fs.existsSync(cached)) {
    const work = fs.mkdtempSync(join(cache, 'new-'));
    try {
      await synthesise(work, policyText, clusters);
      // Another sandbox may have made the same one meanwhile.
      if (!fs.existsSync(cached)) fs.renameSync(join(work, 'out'), cached);
    } finally {
      fs.rmSync(work, { recursive: true, force: true });
    }
  }
  fs.utimesSync(cached, new Date(), new Date());
  fs.rmSync(join(dir, 'assembly'), { recursive: true, force: true });
  fs.cpSync(cached, join(dir, 'assembly'), { recursive: true });
  prune(cache);
}

/** Hosts already have the runtime, so stand-ins spare its download, and the documents get the pinned hashes back. */
async function synthesise(work: string, policyText: string, clusters: string[]): Promise<void> {
  const write = (name: string, text: string): string => {
    fs.writeFileSync(join(work, name), text);
    return join(work, name);
  };
  const env = {
    ...LOADER_ENV,
    PATH: process.env.PATH,
    CDK_OUTDIR: join(work, 'out'),
    // The CDK's template validator is slow, and this template never reaches CloudFormation.
    CDK_VALIDATION: 'false',
    SQUALL_CONFIG: write('squall.yaml', policyText),
    SQUALL_CLUSTERS: clusters.join(),
    SQUALL_RUNTIME_X64: write('x64.tgz', 'x64'),
    SQUALL_RUNTIME_ARM64: write('arm64.tgz', 'arm64'),
  };
  await promisify(execFile)(process.execPath, [packagePath('dist/infra/app.js')], { env, cwd: work }).catch((error) => {
    throw new Error(`The stack did not synthesise: ${error.stderr || error.message}`.trim());
  });
  const file = join(work, 'out', `${STACK_NAME}.template.json`);
  const template = Object.entries(RUNTIME.sha256).reduce(
    (text, [processor, pinned]) => text.replaceAll(sha256(processor), pinned),
    fs.readFileSync(file, 'utf8'),
  );
  fs.writeFileSync(file, template);
}

function prune(cache: string): void {
  const usedAt = (name: string): number => fs.statSync(join(cache, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const newestFirst = fs.readdirSync(cache).sort((a, b) => usedAt(b) - usedAt(a));
  for (const name of newestFirst.slice(KEPT_ASSEMBLIES)) fs.rmSync(join(cache, name), { recursive: true, force: true });
}

export function readAssembly(dir: string): Assembly {
  const read = (kind: string): string => fs.readFileSync(join(dir, 'assembly', `${STACK_NAME}.${kind}.json`), 'utf8');
  const manifest = read('assets').replaceAll('${AWS::AccountId}', ACCOUNT).replaceAll('${AWS::Region}', REGION);
  const files = Object.values((JSON.parse(manifest) as AssetManifest).files).flatMap(({ source, destinations }) =>
    Object.values(destinations).map(
      (to) => [`${to.bucketName}/${to.objectKey}`, join(dir, 'assembly', source.path)] as const,
    ),
  );
  return { stackName: STACK_NAME, template: JSON.parse(read('template')), files: new Map(files) };
}
