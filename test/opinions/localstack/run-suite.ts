// Usage: run-suite.ts PYTHON WORK_DIRECTORY. main.ts runs it as the first process of private namespaces.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installAssembly, readAssembly } from '../../../sandbox/assembly.ts';
import { resolveStack } from '../../../sandbox/aws/stack.ts';
import { retry } from '../../../sandbox/hosts/retry.ts';
import { tool } from '../../../sandbox/hosts/tools.ts';
import { packagePath } from '../../../shared/package-path.ts';
import { launchInstances } from '../instances.ts';
import { loadStack } from '../load-stack.ts';

const [python, workDirectory] = process.argv.slice(2);
const ADDRESS = '127.0.0.1:4566';
const START_TIMEOUT_MS = 180_000;
const endpoint = `http://${ADDRESS}`;
const region = 'us-east-1';
const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
/** LocalStack's DynamoDB needs a download, and it runs no commands. */
const lacks = ['table', 'run-command'];

async function startLocalStack(): Promise<void> {
  const env = {
    PATH: process.env.PATH,
    HOME: workDirectory,
    AWS_EC2_METADATA_DISABLED: 'true',
    FILESYSTEM_ROOT: join(workDirectory, 'root'),
    GATEWAY_LISTEN: ADDRESS,
    DNS_ADDRESS: '0',
    DISABLE_EVENTS: '1',
    SKIP_SSL_CERT_DOWNLOAD: '1',
    S3_SKIP_SIGNATURE_VALIDATION: '0',
    DOCKER_HOST: 'unix:///nothing',
  };
  const log = openSync(logFile, 'w');
  const server = spawn(python, ['-m', 'localstack.runtime.main'], { env, stdio: ['ignore', log, log] });
  const exited = once(server, 'exit').then(([code]) =>
    Promise.reject(new Error(`LocalStack exited with code ${code}.`)),
  );
  await Promise.race([exited, retry(() => fetch(`${endpoint}/_localstack/health`), START_TIMEOUT_MS, 200)]);
}

/** LocalStack's Lambda needs Docker, so the template's other resources are created with SDK calls. */
async function createResources(): Promise<void> {
  const aws = { endpoint, region, credentials };
  await installAssembly(workDirectory, 'preset: staging', []);
  const { template, stackName, files } = readAssembly(workDirectory);
  const stack = resolveStack(template, stackName, endpoint);
  const all = (type) => (type === 'AWS::DynamoDB::Table' ? [] : stack.all(type));
  await loadStack(aws, { ...stack, all }, files, []);
  await launchInstances(aws, [{ zone: `${region}a`, tags: { squall: 'inject' } }]);
}

async function runContractSuite(): Promise<void> {
  const connectionFile = join(workDirectory, 'connection.json');
  writeFileSync(connectionFile, JSON.stringify({ endpoint, region, ...credentials, lacks }));
  const args = [packagePath('node_modules/.bin/vitest'), 'run', 'test/infra/adapter-contract.test.ts'];
  const env = { ...process.env, SQUALL_CONTRACT: connectionFile };
  const [code] = await once(spawn(process.execPath, args, { cwd: packagePath(), env, stdio: 'inherit' }), 'exit');
  if (code !== 0) throw new Error(`The contract suite exited with code ${code}.`);
}

const logFile = join(workDirectory, 'localstack.log');
Object.assign(process.env, { AWS_EC2_METADATA_DISABLED: 'true', AWS_ENDPOINT_URL: endpoint });
// The kernel gives the first process of a PID namespace no default action for a signal.
process.on('SIGINT', () => process.exit(130));
await tool('ip', 'link', 'set', 'lo', 'up');
try {
  await startLocalStack();
  await createResources();
  await runContractSuite();
  process.exit(0);
} catch (error) {
  console.error(`${error.message}\nThe end of LocalStack's log:\n${readFileSync(logFile, 'utf8').slice(-4000)}`);
  process.exit(1);
}
