import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Command } from 'commander';
import type * as z from 'zod';
import { findPolicy, POLICY_FILE } from '../../shared/policy/find.ts';
import { httpUrl, isOwnHostAddress } from '../../shared/template/address.ts';
import { jsonSchemas } from '../../shared/template/json-schema.ts';
import { parseTemplates } from '../../shared/template/parse.ts';
import { port } from '../../shared/units/index.ts';
import { badInput } from '../errors.ts';
import { onFile, writeText } from '../files.ts';
import { emit, toJson } from '../output.ts';
import {
  getAppSlug,
  SCHEMA_FOLDER,
  type StarterSettings,
  starterId,
  starterPolicy,
  starterTemplate,
} from '../starter-files.ts';

interface Options {
  app: string;
  url?: string;
  health?: string;
  port?: string;
}

const DEFAULT_PORT = '8080';

function parseOption<T>(name: string, schema: z.ZodType<T>, text: string): T {
  const result = schema.safeParse(text);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw badInput(`${name}: ${issue?.message}.`, issue?.code === 'custom' ? issue.params?.remedy : undefined);
}

/** Splits a validated URL, which `URL` cannot parse when it contains `${target.address}`. */
function splitUrl(url: string): { origin: string; port?: string; path: string } {
  const [, origin = '', port, path = ''] = /^(https?:\/\/[^/?#]+?(?::(\d+))?)([/?#].*)?$/.exec(url) ?? [];
  return { origin, port, path };
}

function getStarterSettings({ app, ...options }: Options): StarterSettings {
  const healthUrl = options.health === undefined ? undefined : parseOption('--health', httpUrl, options.health);
  const health = healthUrl === undefined ? undefined : splitUrl(healthUrl);
  const isHealthOnTarget = healthUrl !== undefined && isOwnHostAddress(healthUrl);
  const healthPort = health?.port ?? (healthUrl?.startsWith('https:') ? '443' : '80');
  const givenPort = options.port === undefined ? undefined : String(parseOption('--port', port, options.port));
  const hostPort = givenPort ?? (isHealthOnTarget ? healthPort : undefined);
  const defaultOrigin =
    health && !isHealthOnTarget
      ? health.origin
      : `http://${getAppSlug(app)}.internal${givenPort ? `:${givenPort}` : ''}`;
  const url = parseOption('--url', httpUrl, options.url ?? `${defaultOrigin}/`);
  // A guard on the frozen host's own address would always trip, whatever clients see.
  const guardUrl = health && isHealthOnTarget ? splitUrl(url).origin + health.path : (healthUrl ?? url);
  // In a sandbox, APP.internal is the app's own hosts, with no load balancer in between.
  const schemePort = options.url && splitUrl(url).origin === `http://${getAppSlug(app)}.internal` ? '80' : undefined;
  return { app, url, guardUrl, port: hostPort ?? splitUrl(url).port ?? schemePort ?? DEFAULT_PORT };
}

function write(file: string, text: string): void {
  onFile('write', file, () => mkdirSync(dirname(file), { recursive: true }));
  writeText(file, text);
}

function init(folder: string, options: Options): void {
  const settings = getStarterSettings(options);
  const { app } = settings;
  const template = { file: join(folder, 'experiments', `${starterId(app)}.yaml`), text: starterTemplate(settings) };
  const [problem] = parseTemplates({ ...template, vars: {} }, undefined).problems;
  if (problem) {
    const option = problem.path.startsWith('traffic')
      ? '--url'
      : problem.path.includes('guards')
        ? '--health'
        : '--app';
    throw badInput(`${option}: ${problem.message}.`, problem.remedy);
  }

  // A second squall.yaml would hide the one above it, and its limits.
  const found = onFile('read', POLICY_FILE, () => findPolicy(folder, ''));
  const policy = { file: found ? relative('.', found.file) : join(folder, POLICY_FILE), text: starterPolicy(app) };
  const kept = [policy, template].filter(({ file }) => existsSync(file));
  const schemas = Object.entries(jsonSchemas()).map(([kind, schema]) => ({
    file: join(folder, SCHEMA_FOLDER, `${kind}.schema.json`),
    text: `${toJson(schema, 2)}\n`,
  }));
  // The schemas are worth committing. A sandbox beside them holds keys and databases.
  const ignore = { file: join(folder, SCHEMA_FOLDER, '.gitignore'), text: '/sandbox/\n' };
  const written = [policy, template, ...schemas, ...(existsSync(ignore.file) ? [] : [ignore])].filter(
    (one) => !kept.includes(one),
  );
  for (const { file, text } of written) write(file, text);
  emit(
    { template: template.file, written: written.map(({ file }) => file), kept: kept.map(({ file }) => file) },
    () => [
      ...kept.map(({ file }) => `kept  ${file}, which was already there`),
      ...written.map(({ file }) => `wrote ${file}`),
      '',
      ...(kept.includes(template)
        ? []
        : [
            `The experiment freezes the server on port ${settings.port} of one host, while another host requests ${settings.url}`,
            `and a guard probes ${settings.guardUrl}. If these are wrong for your app, edit the template.`,
            '',
          ]),
      'Start Squall in one of these ways:',
      '  squall sandbox up                   a demo shop on this machine',
      '  squall sandbox up --services FILE   your own services on this machine, each at NAME.internal:PORT',
      '  squall deploy                       your AWS account',
      'Then:',
      `  squall plan ${template.file}`,
      `  squall run ${template.file}`,
    ],
  );
}

export function register(command: Command): void {
  command
    .argument('[dir]', 'where to write', '.')
    .option('--app <name>', 'the value of the tag "app" on your hosts', 'orders')
    .option('--url <url>', 'a URL that clients request (default: http://APP.internal/, with --port if given)')
    .option('--port <port>', `the server's port on each host (default: the port in --url, or ${DEFAULT_PORT})`)
    .option('--health <url>', "the app's health check, for the guard (default: --url)")
    .addHelpText(
      'after',
      '\nNever overwrites a template or a squall.yaml. Run it again to refresh the JSON Schemas for editors.',
    )
    .action(init);
}
