// `npm run test:localstack`: installs LocalStack, and runs the contract suite against it in private namespaces.
import { spawnSync } from 'node:child_process';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pythonTools } from '../../support/python-tools.ts';
import { systemTools } from '../../support/system-tools.ts';

// The extra `runtime` cannot be resolved on Python 3.14 or later, so this names what the tested services import.
const PACKAGES = [
  'localstack-core[base-runtime]==2026.3.0',
  'moto-ext==5.1.54',
  'antlr4-python3-runtime==4.13.2',
  'aws-sam-translator==1.106.0',
  'crontab==1.0.5',
  'jpype1==1.8.1',
  'jsonpath-ng==1.7.0',
  // Later releases of these three lack functions that LocalStack calls.
  'cbor2==5.9.0',
  'pyopenssl==25.3.0',
  'localstack-twisted==25.5.0',
];
// With only a loopback interface, LocalStack can neither download nor listen elsewhere.
// The kernel kills it when the PID namespace's first process exits.
const NAMESPACE_FLAGS = ['--net', '--pid', '--fork', '--kill-child', '--mount-proc'];

const tools = pythonTools('localstack', PACKAGES);

function runInNamespaces(): number {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'squall-localstack-'));
  const userFlags = process.getuid?.() === 0 ? [] : ['--user', '--map-root-user'];
  const command = [
    process.execPath,
    join(import.meta.dirname, 'run-suite.ts'),
    tools.program('python'),
    directory.path,
  ];
  const args = ['--pdeathsig', 'KILL', 'unshare', ...userFlags, ...NAMESPACE_FLAGS, ...command];
  // Ctrl-C reaches the child too. This process waits for it, and then removes the directory.
  process.on('SIGINT', () => {});
  return spawnSync('setpriv', args, { stdio: 'inherit' }).status ?? 1;
}

if (!systemTools({ ip: 'iproute2' })) process.exit(1);
console.error(`Installing ${PACKAGES[0]} into .cache/localstack, unless it is there`);
const failure = tools.install();
if (failure !== undefined) {
  console.error(`LocalStack did not install. It needs python3 with the venv module, and PyPI.\n${failure}`);
  process.exit(1);
}
process.exitCode = runInNamespaces();
