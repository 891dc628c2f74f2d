import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { dump } from 'js-yaml';
import { buildProgram } from '../../cli/program.ts';
import { updateLive } from '../../shared/run/live.ts';
import { MINUTE } from '../../shared/units/duration.ts';
import { freezeTemplate } from './templates.ts';
import { GUARDED, scheduledTemplate, type World } from './world.ts';

/** These serve until they are stopped, or need more of AWS than the API. They are timed as far as their help. */
const LOADED_ONLY = /^(demo|sandbox|console|record|replay|destroy|recordings (up|down)load|hosts (enable|prepare))\b/;

function writeInputs(folder: string, count: number): void {
  const write = (path: string, text: string): void => writeFileSync(join(folder, path), text);
  const times = (length: number, line: (index: number) => string): string =>
    Array.from({ length }, (_, index) => `${line(index)}\n`).join('');
  mkdirSync(join(folder, 'templates'));
  for (let index = 0; index < count; index++) {
    write(`templates/${index}.yaml`, dump(scheduledTemplate(`applied-${index}`, index)));
  }
  const assertion = [{ metric: 'p99', operator: '<', baseline: '+20%' }];
  write('every-host.yaml', dump(freezeTemplate('2s', GUARDED)));
  write('checked.yaml', dump(freezeTemplate('5m', { observability: { assertion } })));
  write('squall.yaml', 'preset: staging\nmetrics: { p99: { namespace: Shop, name: Latency, stat: p99 } }\n');
  write(
    'blade.txt',
    times(count, (index) => `blade create cpu load --cpu-percent ${1 + (index % 99)} --timeout 60`),
  );
  const from = Date.UTC(2026, 0, 1);
  write(
    'p99.csv',
    times(100 * count, (index) => `${new Date(from + index * MINUTE).toISOString()},${100 + (index % 7)}`),
  );
  write('node.tgz', 'A stand-in for the runtimes.');
}

/** One fault stands for all, since they share one action. */
function leaves(command: Command, path: string[] = []): [string, Command][] {
  const children = path[0] === 'inject' ? command.commands.slice(0, 1) : command.commands;
  if (children.length === 0) return [[path.join(' '), command]];
  return children.flatMap((child) => leaves(child, [...path, child.name()]));
}

/**
 * The words after `squall` for every command of the command table, with `count` files in `folder` as their input.
 * A command that is not named here gets its arguments by their names.
 */
export async function commandLines(world: World, folder: string, count: number): Promise<Map<string, string[]>> {
  writeInputs(folder, count);
  const byName: Record<string, string> = {
    file: 'templates/0.yaml',
    'file-or-dir': 'templates',
    'file-or-id': 'every-host.yaml',
    id: 'applied-0',
    name: 'kept',
  };
  await world.api('beginUpload', { name: 'kept', apps: [] });
  await updateLive(world.s, ({ quarantined }) => {
    const id = 'i-0123456789abcdef0';
    quarantined[id] = { id, app: 'orders', runId: world.runId, since: 0, reason: 'It is silent' };
    return true;
  });
  const given: Record<string, string> = {
    init: 'new',
    import: 'blade.txt',
    'schedule next': `templates/0.yaml --count ${count}`,
    backtest: 'checked.yaml --metric p99=p99.csv',
    'inject noop': '--app orders --target-percent 100% --duration 2s --guard http://orders.internal/health',
    'runs show': world.runId,
    'runs abort': world.runId,
    'runs report': `${world.runId} --format html`,
    'runs list': `--limit ${count}`,
    kill: '--release',
    'audit list': `--limit ${count}`,
    'hosts release': 'i-0123456789abcdef0',
    deploy: '--dry-run',
    completion: 'bash',
  };
  const lines = leaves(await buildProgram(() => true)).map(([name, command]): [string, string[]] => {
    const required = command.registeredArguments.filter((argument) => argument.required);
    const words = given[name]?.split(' ') ?? required.map((argument) => byName[argument.name()] ?? '');
    const path = name.split(' ');
    return LOADED_ONLY.test(name) ? [`${name} --help`, [...path, '--help']] : [name, [...path, ...words]];
  });
  // The release goes first, since the quarantine would refuse a run on every host.
  return new Map([...lines.filter(([name]) => name === 'hosts release'), ...lines]);
}
