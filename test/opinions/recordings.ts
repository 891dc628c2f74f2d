import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { RecordedCall } from '../../sandbox/aws/endpoint.ts';
import { type Denial, denialText } from '../../sandbox/aws/iam/judge.ts';
import { packagePath } from '../../shared/package-path.ts';

export interface Recording {
  testFile: string;
  calls: RecordedCall[];
}

const ALL_BUILDS = packagePath('.cache/recordings');
const thisBuild = (): string => readFileSync(packagePath('dist/source-hash'), 'utf8').trim().slice(0, 24);

/** A Lambda's session is named after it. A test that borrows a function's role names its own. */
export const isByFunction = ({ caller }: RecordedCall): boolean => /Functions\w+Function/.test(caller);

export function readCalls(dir: string): RecordedCall[] {
  const file = join(dir, 'calls.jsonl');
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
  // What follows the last line's end may be half written.
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/** A function may swallow an AccessDenied, so a test can pass in spite of one. A host's tag that bites is no gap. */
export function missingGrants(calls: RecordedCall[]): string[] {
  const isByTag = ({ because, resource }: Denial): boolean =>
    because === 'condition' && resource.includes(':instance/');
  const denials = calls.filter(isByFunction).flatMap(({ denial }) => denial ?? []);
  return [...new Set(denials.filter((denial) => !isByTag(denial)).map(denialText))];
}

/** Keeps a test's calls for the checks that follow the whole suite, and throws if a function lacked a grant. */
export async function keepRecording(all: RecordedCall[]): Promise<void> {
  if (!process.env.VITEST) return;
  const { expect } = await import('vitest');
  const testFile = relative(packagePath('test'), expect.getState().testPath ?? '');
  const calls = [...new Map(all.map((call) => [JSON.stringify({ ...call, at: 0 }), call])).values()];
  mkdirSync(join(ALL_BUILDS, thisBuild()), { recursive: true });
  for (const build of readdirSync(ALL_BUILDS)) {
    if (build !== thisBuild()) rmSync(join(ALL_BUILDS, build), { recursive: true, force: true });
  }
  writeFileSync(join(ALL_BUILDS, thisBuild(), `${randomUUID()}.json`), JSON.stringify({ testFile, calls }));
  expect(missingGrants(calls), 'grants that infra/access.ts lacks').toEqual([]);
}

/** Those of this build alone. */
export function recordings(): Recording[] {
  const folder = join(ALL_BUILDS, thisBuild());
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.map((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')));
}
