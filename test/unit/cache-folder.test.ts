import { chmodSync, mkdirSync, mkdtempSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { cacheFolder } from '../../shared/cache-folder.ts';

/** Gives where the cache must go instead. Not even root can make a folder inside a file. */
function withUnwritableHome() {
  const root = mkdtempSync(join(tmpdir(), 'squall-test-'));
  writeFileSync(join(root, 'file'), '');
  vi.stubEnv('XDG_CACHE_HOME', join(root, 'file'));
  vi.stubEnv('TMPDIR', root);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true });
  });
  return join(root, `squall-cache-${process.getuid()}`);
}

test('without a home, the cache is a private temporary folder', () => {
  const fallback = withUnwritableHome();
  expect([cacheFolder(), cacheFolder()]).toEqual([fallback, fallback]);
  expect(statSync(fallback).mode & 0o777).toBe(0o700);
});

test('a folder that others can write is refused', () => {
  const fallback = withUnwritableHome();
  mkdirSync(fallback);
  chmodSync(fallback, 0o777);
  expect(cacheFolder).toThrow(/is not yours alone. Set XDG_CACHE_HOME/);
});

test('a link in its place is refused', () => {
  const fallback = withUnwritableHome();
  symlinkSync('.', fallback);
  expect(cacheFolder).toThrow(/is not yours alone/);
});
