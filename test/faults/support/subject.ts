import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../../shared/package-path.ts';
import { eventually, fault, type Rig } from '../../agent/support/rig.ts';
import type { TestHost } from '../../support/hosts.ts';

/** Compiles a file of this directory once, to a path that hosts and the guest can see. `flags` may name input files. */
export function compileFixture(sourceName: string, outputName: string, flags: string[]): string {
  const source = join(import.meta.dirname, sourceName);
  const hash = createHash('sha256')
    .update(execFileSync('g++', ['--version']))
    .update(readFileSync(source));
  for (const flag of flags) hash.update(existsSync(flag) ? readFileSync(flag) : flag);
  const output = packagePath(`.cache/subject/${hash.digest('hex').slice(0, 12)}/${outputName}`);
  if (existsSync(output)) return output;
  mkdirSync(dirname(output), { recursive: true });
  execFileSync('g++', ['-std=c++23', '-pthread', '-o', `${output}.${process.pid}`, source, ...flags]);
  renameSync(`${output}.${process.pid}`, output);
  return output;
}

export function subjectProgram(flags = ['-O2']): string {
  return compileFixture('subject.cc', 'subject', flags);
}

/** What the program saw last. It throws if the program has died or is stopped. */
export async function seenOn(
  host: TestHost,
  file = '/tmp/seen',
): Promise<{ value: number; ms: number; other: number }> {
  const fresh = `rm -f ${file}; for _ in $(seq 200); do [ -e ${file} ] && break; sleep 0.02; done; cat ${file}`;
  return JSON.parse(await host.sh(fresh));
}

export async function startSubject(host: TestHost, args: string[], flags?: string[]) {
  const pid = await host.background([subjectProgram(flags), ...args]);
  await eventually(() => seenOn(host));
  return pid;
}

/** Runs one fault for its whole time and gives its `ended` report. */
export async function runToEnd(rig: Rig, type: string, args: object, durationMs: number) {
  const step = rig.step({ faults: [fault(type, args, durationMs)] });
  await step.launch();
  return step.report('ended');
}

/** The `refused` report, provided that nothing was changed. */
export async function refusalOf(rig: Rig, type: string, args: object) {
  const step = rig.step({ faults: [fault(type, args)] });
  await step.launch();
  const refusal = await step.report('refused');
  const { state } = await step.revert();
  if (state !== 'untouched') throw new Error(`The refused step is ${state}.`);
  return refusal;
}
