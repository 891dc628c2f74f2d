import type { Problem } from '../../shared/template/problem.ts';
import { connect } from '../connect.ts';
import { badInput, EXIT, explain } from '../errors.ts';
import { emit } from '../output.ts';
import { exitCodeOf } from '../run/exit-code.ts';
import { performRun } from '../run/perform.ts';
import { storedWords } from '../views/replay.ts';

export interface HostOptions {
  app: string;
  instance: number;
  name: string;
}

/** A run of the one fault `traffic-record`. It has no check, so the recording decides the exit code, not the verdict. */
export async function recordOnHosts(
  { app, instance, name }: HostOptions,
  args: Record<string, unknown>,
): Promise<void> {
  const template = {
    id: `record-${app}`
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 60)
      .replace(/-$/, ''),
    target: { app, instance },
    faults: [{ type: 'traffic-record', args: { ...args, name } }],
  };
  const { call } = await connect();
  const source = { file: 'record.json', text: JSON.stringify(template, null, 2), vars: {} };
  const run = await performRun(call, { source }).catch((error) => {
    const problems = explain(error).problems as Problem[] | undefined;
    if (!problems?.length) throw error;
    const lines = problems.map(({ path, message, remedy }) => `--${path.split('.').at(-1)}: ${message}\n  ${remedy}`);
    throw badInput(lines.join('\n'), 'See `squall record --help`.');
  });
  const { items } = await call('listRecordings', { name });
  const recording = items.find(({ runId }) => runId === run.id) ?? null;
  const hasEntries = Number(recording?.notes?.counts.recorded) > 0;
  const hint = run.code === 'no-effect' ? ' Check --port and --sample.' : '';
  emit({ recording, run }, () => (recording && hasEntries ? storedWords(recording) : `Nothing was recorded.${hint}`));
  process.exitCode = run.cleanup !== 'confirmed' ? exitCodeOf(run) : hasEntries ? EXIT.ok : EXIT.noResult;
}
