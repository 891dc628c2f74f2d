import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { faultsPage } from '../../../scripts/faults-page.ts';

it('docs/faults.md is fresh', () => {
  expect(readFileSync('docs/faults.md', 'utf8'), 'Run: node scripts/generate-docs.ts').toBe(faultsPage());
});
