import { defineConfig } from 'vitest/config';
import { packagePath } from '../../shared/package-path.ts';

export default defineConfig({
  resolve: { alias: [{ find: /^.*\/fault-suite\.ts$/, replacement: packagePath('bench/support/timed-suite.js') }] },
  test: {
    root: packagePath(),
    include: ['test/**/*.test.ts', 'bench/support/*.timed.js'],
    testNamePattern: / is timed$/,
    reporters: ['dot'],
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 180_000,
  },
});
