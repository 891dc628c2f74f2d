import { createHash } from 'node:crypto';
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { parseServices } from '../sandbox/services/parse.ts';
import { packagePath } from '../shared/package-path.ts';
import { formatProblem } from '../shared/template/problem.ts';
import { readSource } from '../shared/template/source-file.ts';
import { leanSdk } from './lean-sdk.ts';
import { bundledLicences, noteBundled } from './licences.ts';
import { packDependency } from './pack-dependency.ts';

process.chdir(packagePath());

// CommonJS dependencies call require(), which an ES module bundle lacks.
const banner = {
  js: "import{createRequire as __requireAt}from'node:module';const require=__requireAt(import.meta.url);",
};
const esm: BuildOptions = { format: 'esm', banner, mainFields: ['module', 'main'] };
// Users install only these. Every other package is a development dependency, and is bundled.
const external = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

// `validate` runs on every save and commit, so bin/squall loads it from one file that holds no other command.
const validateAlone: BuildOptions = {
  entryPoints: ['cli/main.ts'],
  outfile: 'dist/cli/validate.cjs',
  format: 'cjs',
  mainFields: esm.mainFields,
  minify: true,
  define: { 'import.meta.url': '__filename' },
  supported: { 'dynamic-import': false },
  plugins: [
    {
      name: 'other-commands',
      setup: ({ onResolve }) =>
        onResolve({ filter: /^\.\/commands\// }, ({ path }) => ({ external: path !== './commands/validate.ts' })),
    },
    {
      // Commander loads it for commands that are other programs. We have none, and it is slow to load.
      name: 'no-child-process',
      setup({ onResolve, onLoad }) {
        onResolve({ filter: /^node:child_process$/ }, ({ path, importer }) =>
          importer.includes('commander') ? { path, namespace: 'empty' } : undefined,
        );
        onLoad({ filter: /./, namespace: 'empty' }, () => ({ contents: 'export default {}' }));
      },
    },
  ],
};

const bundles: BuildOptions[] = [
  validateAlone,
  // Split, so that a command loads only its own code.
  {
    ...esm,
    entryPoints: globSync('cli/main.ts'),
    outdir: 'dist/cli',
    splitting: true,
    minify: true,
    plugins: [leanSdk],
  },
  {
    ...esm,
    entryPoints: globSync('functions/*.ts'),
    outdir: 'dist/functions',
    entryNames: '[name]/index',
    outExtension: { '.js': '.mjs' },
    minify: true,
    keepNames: true,
    plugins: [leanSdk],
  },
  {
    entryPoints: ['agent/main.ts'],
    outfile: 'dist/agent/agent.cjs',
    format: 'cjs',
    minify: true,
    plugins: [packDependency('mysql2/promise')],
  },
  {
    entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((file) => `console/${file}`),
    outdir: 'dist/console',
    platform: 'browser',
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
    minify: true,
  },
  // CommonJS, which every CDK app can load, under ts-node and Jest too.
  {
    entryPoints: ['infra/index.ts'],
    outfile: 'dist/infra/index.cjs',
    format: 'cjs',
    mainFields: esm.mainFields,
    define: { 'import.meta.url': '__filename' },
    external,
  },
  { ...esm, entryPoints: ['infra/app.ts'], outdir: 'dist/infra', external },
  { ...esm, entryPoints: globSync('sandbox/programs/*.ts'), outdir: 'dist/sandbox', external },
];

function compileShopServices(): void {
  const { services, problems } = parseServices(readSource('sandbox/shop/services.yaml'));
  if (!services) throw new Error(problems.map(formatProblem).join('\n'));
  mkdirSync('dist/sandbox/shop');
  writeFileSync('dist/sandbox/shop/services.json', JSON.stringify(services));
}

function sourceHash(): string {
  const hash = createHash('sha256');
  const files = globSync(['{agent,cli,console,events,functions,infra,sandbox,scripts,shared}/**/*.*', 'package*.json']);
  for (const file of files.sort()) hash.update(file).update(readFileSync(file));
  return hash.digest('hex');
}

const STAMP = 'dist/source-hash';
const hash = sourceHash();
if (!existsSync(STAMP) || readFileSync(STAMP, 'utf8') !== hash) {
  rmSync('dist', { recursive: true, force: true });
  mkdirSync('dist');
  const results = await Promise.all(
    bundles
      .filter(({ entryPoints }) => (entryPoints as string[]).length > 0)
      .map((options) =>
        build({ bundle: true, platform: 'node', target: 'node26', logLevel: 'warning', ...options, metafile: true }),
      ),
  );
  for (const { metafile } of results) noteBundled(metafile);
  compileShopServices();
  writeFileSync('dist/THIRD-PARTY-LICENCES.txt', bundledLicences());
  writeFileSync(STAMP, hash);
}
