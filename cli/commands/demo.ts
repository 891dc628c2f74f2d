import { relative, resolve } from 'node:path';
import type { Command } from 'commander';
import { upSandbox } from '../../sandbox/life-cycle.ts';
import type { TemplateSource } from '../../shared/api/routes.ts';
import type { AuditRecord } from '../../shared/audit/record.ts';
import { packagePath } from '../../shared/package-path.ts';
import type { RunView } from '../../shared/run/run.ts';
import { connect } from '../connect.ts';
import { withTemporarySandbox } from '../demo/temporary-sandbox.ts';
import { CliError } from '../errors.ts';
import { readSource } from '../files.ts';
import { emit, print, style } from '../output.ts';
import { eachItem } from '../pages.ts';
import { performRun, SIGNALS } from '../run/perform.ts';
import { auditLines } from '../views/audit.ts';

const EXPERIMENTS = [
  {
    file: 'examples/orders-survives-a-crash.yaml',
    question: 'Does the shop survive a crashed server?',
    hasGuard: true,
    expected: { verdict: 'passed' },
    lesson: 'It does: the front door retried on the other hosts until the server was back.',
  },
  {
    file: 'examples/orders-with-pricing-frozen.yaml',
    question: "Does it survive one host's pricing sidecar hanging for a minute?",
    hasGuard: false,
    expected: { verdict: 'failed', code: 'breach' },
    lesson:
      'It does not, so Squall undid the fault early. Orders has no fallback for pricing, and its /health does not\n' +
      'look at pricing, so the front door kept sending customers to the bad host.',
  },
];

function nextSteps(): string[] {
  const squall = resolve(packagePath()) === process.cwd() ? 'bin/squall' : 'squall';
  return [
    'Next, keep a sandbox and try your own:',
    `  ${squall} sandbox up    # prints the SQUALL_SANDBOX to export`,
    `  ${squall} run ${relative('.', packagePath('examples/orders-capacity-ramp.yaml'))}`,
    `  ${squall} console`,
  ];
}

/** Stores the examples, so that the console has something to run, and serves it until it is interrupted. */
async function keepOpen(dir: string, frontDoor: string, open: boolean): Promise<void> {
  process.env.SQUALL_SANDBOX = dir;
  const { call } = await connect();
  for (const { file, hasGuard } of [...EXPERIMENTS, { file: 'examples/orders-capacity-ramp.yaml', hasGuard: false }]) {
    await call('apply', { source: sourceOf(file, hasGuard, frontDoor) });
  }
  heading('The console');
  await (await import('../console/serve.ts')).serveConsole({ open });
}

function sourceOf(file: string, hasGuard: boolean, frontDoor: string): TemplateSource {
  return { ...readSource(packagePath(file), hasGuard ? { 'front-door': frontDoor } : {}), file };
}

const heading = (text: string): void => print(`\n${style.bold(text)}`);

function expectResult(run: RunView, { verdict, code }: { verdict: string; code?: string }): void {
  if (run.verdict === verdict && (!code || run.code === code) && run.cleanup === 'confirmed') return;
  const got = `${run.verdict} (${run.code}) with clean-up ${run.cleanup}`;
  throw new CliError('unexpected-verdict', `${run.template} should have ${verdict}, but its verdict is ${got}.`, {
    remedy: 'A very busy machine can cause this. If it happens again, it is a bug in Squall.',
  });
}

interface Options {
  console?: boolean;
  open: boolean;
}

async function tour(
  dir: string,
  options: Options,
  interrupt: AbortSignal,
): Promise<{ runs: RunView[]; audit: AuditRecord[] }> {
  print(style.bold('Starting a sandbox: a local AWS, and a small shop on three hosts under steady load.'));
  const { notice, frontDoor = '' } = await upSandbox({ dir, hosts: 3, onProgress: (text) => print(style.dim(text)) });
  if (notice) print(style.yellow(notice));
  const { call } = await connect(dir);

  const runs: RunView[] = [];
  for (const { file, question, hasGuard, expected, lesson } of EXPERIMENTS) {
    interrupt.throwIfAborted();
    heading(`${runs.length + 1}. ${question}`);
    print(style.dim(`$ squall run ${file}`));
    const run = await performRun(call, { source: sourceOf(file, hasGuard, frontDoor) });
    expectResult(run, expected);
    print(`\n${lesson}`);
    runs.push(run);
  }

  heading('The audit trail');
  print(style.dim('$ squall audit list'));
  const audit: AuditRecord[] = [];
  for await (const record of eachItem((paging) => call('listAudit', paging))) audit.push(record);
  print(auditLines(audit).join('\n'));
  interrupt.throwIfAborted();
  if (options.console) await keepOpen(dir, frontDoor, options.open);
  return { runs, audit };
}

async function demo(options: Options): Promise<void> {
  const interrupt = new AbortController();
  for (const signal of SIGNALS) process.on(signal, () => interrupt.abort());
  const result = await withTemporarySandbox((dir) =>
    tour(dir, options, interrupt.signal).catch((error) => {
      throw interrupt.signal.aborted ? new CliError('interrupted', 'The demo was interrupted.') : error;
    }),
  );
  // Under --json the console has printed its address, and stdout carries one value.
  if (options.console) return print('\nThe sandbox is stopped and removed.');
  emit(result, () => [
    '',
    'One experiment passed and one found a weakness. The sandbox is stopped and removed.',
    ...nextSteps(),
  ]);
}

export function register(command: Command): void {
  command
    .option('--console', 'then keep the sandbox running, and open the console on it')
    .option('--no-open', 'with --console: print the address, and start no browser')
    .addHelpText('after', '\nNeeds no AWS account. Exits 0 when the first experiment passes and the second fails.')
    .action(demo);
}
