import { type Command, Option } from 'commander';
import { DateTime } from 'luxon';
import { findPolicy } from '../../shared/policy/find.ts';
import { parsePolicy } from '../../shared/policy/parse.ts';
import { counted } from '../../shared/run/outcomes.ts';
import { nextTimes } from '../../shared/schedule/next.ts';
import { slotsAhead } from '../../shared/schedule/slots.ts';
import { describeSchedule } from '../../shared/schedule/words.ts';
import { parseTemplates } from '../../shared/template/parse.ts';
import type { Blackout, Schedule, Template } from '../../shared/template/template.ts';
import { formatDuration } from '../../shared/units/duration.ts';
import { badInput } from '../errors.ts';
import { readSource, type Vars, varOption } from '../files.ts';
import { requireKnownVars } from '../known-vars.ts';
import { readCount, readWith } from '../options.ts';
import { emit, style } from '../output.ts';
import { columns } from '../table.ts';
import { parseTime } from '../time-span.ts';

const MAX_COUNT = 10_000;

interface Options {
  from?: number;
  count: number;
  id?: string;
  var?: Vars;
}

function readScheduled(file: string, { id, var: vars = {} }: Options): Template & { schedule: Schedule } {
  // When a template fires does not depend on the policy's names or limits.
  const parsed = parseTemplates(readSource(file, vars), undefined);
  if (parsed.problems.length > 0)
    throw badInput(`${counted(parsed.problems.length, 'problem')} in ${file}.`, undefined, parsed.problems);
  requireKnownVars(vars, [parsed]);
  const [template, another] = parsed.templates.filter((one) => one.schedule && (id === undefined || one.id === id));
  if (!template?.schedule) {
    throw badInput(
      `${file} has no scheduled template${id ? ` with the id ${id}` : ''}.`,
      'A schedule is written schedule: { cron: "0 3 * * SUN" }.',
    );
  }
  if (another) throw badInput(`${file} has several scheduled templates.`, `Choose one, as in --id ${template.id}.`);
  return { ...template, schedule: template.schedule };
}

function policyBlackouts(): Blackout[] {
  const source = findPolicy();
  if (!source) return [];
  const { policy, problems } = parsePolicy(source);
  if (!policy) throw badInput(`${counted(problems.length, 'problem')} in ${source.file}.`, undefined, problems);
  return policy.blackouts;
}

const inUtc = (time: number): string => new Date(time).toISOString().replace('.000Z', 'Z');

function scheduleLines(template: Template & { schedule: Schedule }, from: number, count: number): string[] {
  const { schedule } = template;
  const rows = slotsAhead(template, { from, count, blackouts: policyBlackouts() }).map(({ at: time, skipped }) => {
    const local = DateTime.fromMillis(time, { zone: schedule.timezone, locale: 'en' }).toFormat(
      'ccc yyyy-MM-dd HH:mm ZZ',
    );
    return [local, inUtc(time), skipped ? style.yellow(`skipped: ${skipped}`) : ''];
  });
  return [
    `${style.bold(template.id)}: ${describeSchedule(schedule)}`,
    style.dim(`Scheduler is given ${schedule.expression}.`),
    ...(schedule.jitterMs > 0 ? [`Each run starts up to ${formatDuration(schedule.jitterMs)} after its slot.`] : []),
    ...(rows.length > 0 ? columns(rows) : ['It never fires again.']),
  ];
}

function next(file: string, options: Options): void {
  if (options.count > MAX_COUNT) throw badInput(`--count is ${options.count}.`, `Use ${MAX_COUNT} or less.`);
  const template = readScheduled(file, options);
  const { from = Date.now(), count } = options;
  const times = nextTimes(template.schedule, from, count);
  emit(
    times.map((time) => new Date(time).toISOString()),
    () => scheduleLines(template, from, count),
  );
}

export function register(command: Command): void {
  command
    .command('next')
    .description('Show when EventBridge Scheduler will fire, and which slots would be skipped')
    .argument('<file>', 'a template')
    .option(
      '--from <time>',
      'a date or time, in UTC unless it has an offset; default now',
      readWith((text) => parseTime(text, 'start')),
    )
    .addOption(new Option('--count <count>', 'how many times to show').default(5).argParser(readCount))
    .option('--id <id>', 'which template, if the file has several')
    .addOption(varOption())
    .action(next);
}
