import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { importableFiles } from '../../../shared/import/files.ts';
import { importSources } from '../../../shared/import/import.ts';
import { packagePath } from '../../../shared/package-path.ts';
import { readSource } from '../../../shared/template/source-file.ts';

// Other projects' public files, in a folder for each format. They are not part of this repository.
const CORPUS = process.env.SQUALL_CORPUS ?? packagePath('../shared/corpus');

test.runIf(existsSync(CORPUS))('at least 95% of the valid files whose faults the catalogue has are imported', () => {
  const counts = {};
  const all = { imported: 0, 'no-equivalent': 0 };
  for (const format of ['chaos-mesh', 'chaosblade', 'fis']) {
    for (const file of importableFiles(`${CORPUS}/${format}`)) {
      const causes = importSources([readSource(file)]).map(({ cause }) => cause ?? 'imported');
      // A list of commands counts by the line. Any other file counts once, and only if all of it is imported.
      const isList = file.endsWith('.txt');
      const row = isList ? `${format} commands` : `${format} files`;
      for (const outcome of isList ? causes : [causes.find((cause) => cause !== 'imported') ?? 'imported']) {
        counts[row] = { ...counts[row], [outcome]: (counts[row]?.[outcome] ?? 0) + 1 };
        if (!isList) all[outcome] += 1;
      }
    }
  }
  console.table(counts);
  for (const { imported, 'no-equivalent': refused = 0 } of [all, counts['chaosblade commands']])
    expect(imported / (imported + refused)).toBeGreaterThanOrEqual(0.95);
});
