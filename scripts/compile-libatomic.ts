// Compiles libatomic.c into compiled.json, which is committed so that building Squall needs no C compiler.
// Run it after changing the C. It needs clang-22 and lld-22, which build for both processors on either.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { packagePath } from '../shared/package-path.ts';

const SOURCE_FILE = packagePath('shared/documents/libatomic/libatomic.c');
const COMPILER_FLAGS = '-std=c23 -O2 -Wall -Werror -ffreestanding -fPIC -fno-asynchronous-unwind-tables -fno-ident';
// The launch document embeds the library and has a size limit, so symbols are stripped.
const LINKER_FLAGS =
  '-soname=libatomic.so.1,--version-script=versions,--no-undefined,--build-id=none,--hash-style=gnu,-z,norelro,-z,nosectionheader,--strip-all';

export const sourceSha256: string = hash('sha256', readFileSync(SOURCE_FILE));

/** Returns the shared library, gzipped and in base64. */
function compileLibrary(...targetFlags: string[]): string {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'squall-libatomic-'));
  writeFileSync(join(directory.path, 'versions'), 'LIBATOMIC_1.0 { global: __atomic_compare_exchange; local: *; };');
  const linking = ['-shared', '-nostdlib', '-fuse-ld=lld', `-Wl,${LINKER_FLAGS}`, '-o', 'library'];
  const args = [...targetFlags, ...COMPILER_FLAGS.split(' '), ...linking, SOURCE_FILE];
  execFileSync('clang-22', args, { cwd: directory.path, stdio: 'inherit' });
  return gzipSync(readFileSync(join(directory.path, 'library')), { level: 9 }).toBase64();
}

if (import.meta.main) {
  const compiled = {
    sourceSha256,
    x64: compileLibrary('--target=x86_64-linux-gnu'),
    arm64: compileLibrary('--target=aarch64-linux-gnu', '-mno-outline-atomics'),
  };
  writeFileSync(packagePath('shared/documents/libatomic/compiled.json'), `${JSON.stringify(compiled, null, 2)}\n`);
}
