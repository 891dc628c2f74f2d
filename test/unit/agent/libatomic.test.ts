import { expect, test } from 'vitest';
import { sourceSha256 } from '../../../scripts/compile-libatomic.ts';
import compiled from '../../../shared/documents/libatomic/compiled.json' with { type: 'json' };

test('the compiled libatomic.so.1 is built from the current source', () => {
  expect(compiled.sourceSha256, 'Run: node scripts/compile-libatomic.ts').toBe(sourceSha256);
});
