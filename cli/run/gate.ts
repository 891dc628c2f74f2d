import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Subject } from '../../shared/api/routes.ts';
import type { RunView, Verdict } from '../../shared/run/run.ts';
import { connect } from '../connect.ts';
import { messageOf } from '../errors.ts';
import { writeText } from '../files.ts';
import { readDuration } from '../options.ts';
import { emit } from '../output.ts';
import { resultLines } from '../views/run.ts';
import { BLOCKING, exitCodeOf } from './exit-code.ts';
import { junit, junitWithoutVerdict } from './junit.ts';
import { performRun, requestRun } from './perform.ts';

export interface GateOptions {
  detach?: boolean;
  failOn?: Verdict[];
  wait?: number | true;
  deployment?: string;
  junit?: string;
}

const DEFAULT_WAIT_MS = 30 * 60_000;

function addVerdicts(text: string, earlier: Verdict[] = []): Verdict[] {
  if (text === 'none') return earlier;
  const verdicts = text.split(',').map((word) => word.trim().toLowerCase()) as Verdict[];
  if (verdicts.every((verdict) => BLOCKING.includes(verdict))) return [...earlier, ...verdicts];
  throw new InvalidArgumentError(`Write none, or some of ${BLOCKING.join(',')}.`);
}

export function addGateOptions(command: Command): Command {
  return command
    .addOption(new Option('--detach', 'start the run and return').conflicts(['failOn', 'junit']))
    .option(
      '--fail-on <verdicts>',
      `verdicts that exit non-zero, or none (default: ${BLOCKING.join(',')})`,
      addVerdicts,
    )
    .option('--wait [duration]', 'queue while a lock or quota is taken, for 30m unless given', readDuration)
    .option('--deployment <id>', 'the deployment that this gate runs in, which then does not refuse it')
    .option('--junit <file>', 'also write the result as JUnit XML');
}

function detachedLines(run: RunView): string[] {
  if (run.verdict) return resultLines(run);
  return [`Started run ${run.id}.`, `Follow it with \`squall runs show ${run.id} --follow\`.`];
}

/** Runs a template and sets the exit code from its result. */
export async function runGate(subject: Subject, options: GateOptions): Promise<void> {
  const { detach, failOn = BLOCKING, wait, deployment } = options;
  const record = (xml: string): void => (options.junit === undefined ? undefined : writeText(options.junit, xml));
  // Finds a path that cannot be written before any fault, and leaves no earlier pass in place.
  record(junitWithoutVerdict('The command was stopped before the run ended.'));
  try {
    const { call } = await connect();
    const input = { ...subject, waitMs: wait === true ? DEFAULT_WAIT_MS : wait, deploymentId: deployment };
    const run = await (detach ? requestRun : performRun)(call, input);
    record(junit(run, failOn));
    emit(run, () => (detach ? detachedLines(run) : []));
    process.exitCode = exitCodeOf(run, failOn);
  } catch (error) {
    record(junitWithoutVerdict(messageOf(error)));
    throw error;
  }
}
