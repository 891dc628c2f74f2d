import { readdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { packagePath } from '../shared/package-path.ts';
import type { Row } from './row.ts';

// Nothing here may find real credentials or leave this machine.
Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
});

const { values, positionals } = parseArgs({ options: { json: { type: 'boolean' } }, allowPositionals: true });
const subjects = readdirSync(packagePath('bench/subjects')).map((file) => file.replace(/\.ts$/, ''));
const unknown = positionals.find((name) => !subjects.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${subjects.join(', ')}`);
  process.exit(2);
}

const measured: Row[] = [];
for (const subject of positionals.length > 0 ? positionals : subjects) {
  console.error(`Measuring ${subject}...`);
  try {
    const { rows }: { rows(): Promise<Row[]> } = await import(`./subjects/${subject}.ts`);
    measured.push(...(await rows()));
  } catch (error) {
    console.error(`Could not measure ${subject}:`, error);
    process.exitCode = 1;
  }
}
if (values.json) console.log(JSON.stringify(measured, null, 2));
else console.table(Object.fromEntries(measured.map(({ name, ...figures }) => [name, figures])));
