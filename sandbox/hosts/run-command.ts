import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import pLimit from 'p-limit';
import { closed, killGroup, releaseOutput } from './machine.ts';
import type { CommandOutcome, ScriptStatus, ScriptStep, StepResult } from './protocol.ts';
import type { SandboxHost } from './sandbox-host.ts';

const AT_ONCE = 5;
const REBOOT_CODE = 194;
const REMEMBERED = 200;
const WORST_FIRST: ScriptStatus[] = ['Cancelled', 'TimedOut', 'Failed'];

interface Command {
  cancel: AbortController;
  started: Promise<void>;
  outcome: Promise<CommandOutcome>;
}

function collect(stream: Readable, limit: number): () => string {
  let text = '';
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    if (text.length < limit) text += chunk;
  });
  return () => text.slice(0, limit);
}

function neverRan({ name }: ScriptStep): StepResult {
  return { name, status: 'Cancelled', code: -1, stdout: '', stderr: '', startedAt: Date.now(), endedAt: Date.now() };
}

/** Does for one host what its SSM Agent would. */
export class RunCommand {
  readonly #host: SandboxHost;
  readonly #workers = pLimit(AT_ONCE);
  readonly #commands = new Map<string, Command>();
  readonly #finished: string[] = [];

  constructor(host: SandboxHost) {
    this.#host = host;
  }

  run(commandId: string, steps: ScriptStep[]): Command {
    const known = this.#commands.get(commandId);
    if (known) return known;
    const cancel = new AbortController();
    const started = Promise.withResolvers<void>();
    const outcome = new Promise<StepResult[]>((resolve, reject) => {
      const drop = (): void => resolve(steps.map(neverRan));
      cancel.signal.addEventListener('abort', drop);
      this.#workers(async () => {
        if (!(await this.#host.whenOnline(cancel.signal))) return drop();
        cancel.signal.removeEventListener('abort', drop);
        started.resolve();
        const results: StepResult[] = [];
        for (const step of steps) results.push(await this.#runThroughReboots(step, cancel.signal));
        // A host that is cut off cannot report.
        if (this.#host.state === 'running') await this.#host.whenOnline(cancel.signal);
        resolve(results);
      }).catch(reject);
    }).then((results): CommandOutcome => {
      this.#finished.push(commandId);
      if (this.#finished.length > REMEMBERED) this.#commands.delete(this.#finished.shift() as string);
      const status = WORST_FIRST.find((worst) => results.some((step) => step.status === worst)) ?? 'Success';
      return { status, steps: results };
    });
    const command = { cancel, started: started.promise, outcome };
    this.#commands.set(commandId, command);
    return command;
  }

  cancel(commandId: string): void {
    this.#commands.get(commandId)?.cancel.abort();
  }

  async #runThroughReboots(step: ScriptStep, cancel: AbortSignal): Promise<StepResult> {
    for (;;) {
      if (cancel.aborted || this.#host.state !== 'running') return neverRan(step);
      const result = await this.#runStep(step, cancel);
      if (result.code !== REBOOT_CODE) return result;
      await this.#host.act('reboot');
    }
  }

  async #runStep(step: ScriptStep, cancel: AbortSignal): Promise<StepResult> {
    const { machine, identity } = this.#host;
    const startedAt = Date.now();
    const file = join('ssm', `${randomUUID()}.sh`);
    writeFileSync(join(machine.programs.outside, file), `${step.script}\n`, { mode: 0o700 });
    const env = { AWS_SSM_INSTANCE_ID: identity.id, AWS_SSM_REGION_NAME: identity.zone.slice(0, -1) };
    const chdir = step.workingDirectory ? ['env', `--chdir=${step.workingDirectory}`] : [];
    const script = ['sh', '-c', '"$0"', join(machine.programs.inside, file)];
    const child = machine.spawn('commands', [...chdir, ...script], env);
    child.stdin.end();
    const [stdout, stderr] = [collect(child.stdout, 24_000), collect(child.stderr, 8_000)];

    let cutShort: ScriptStatus | undefined;
    const kill = (status: ScriptStatus): void => {
      cutShort ??= status;
      killGroup(child);
      releaseOutput(child);
    };
    const seconds = (step.timeoutSeconds ?? 0) < 5 ? 3600 : Number(step.timeoutSeconds);
    const timer = setTimeout(kill, seconds * 1000, 'TimedOut');
    const onCancel = (): void => kill('Cancelled');
    cancel.addEventListener('abort', onCancel);
    const exitCode = await closed(child);
    clearTimeout(timer);
    cancel.removeEventListener('abort', onCancel);
    rmSync(join(machine.programs.outside, file));

    const code = cutShort ? 137 : exitCode;
    const status = cutShort ?? (code === 0 ? 'Success' : 'Failed');
    return { name: step.name, status, code, stdout: stdout(), stderr: stderr(), startedAt, endedAt: Date.now() };
  }
}
