import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';

const ACCOUNT = '111122223333';
const xml = (fields) =>
  Object.entries(fields)
    .map(([name, value]) => `<${name}>${typeof value === 'object' ? xml(value) : value}</${name}>`)
    .join('');

/** The SDK streams an upload in chunks, each after its length. */
function unchunked(body) {
  const end = body.indexOf('\r\n');
  const length = Number.parseInt(body.subarray(0, end).toString(), 16);
  return length
    ? Buffer.concat([body.subarray(end + 2, end + 2 + length), unchunked(body.subarray(end + 4 + length))])
    : Buffer.alloc(0);
}

/** Just enough of a new account for the real CDK: it keeps uploads, and every change set succeeds at once. */
async function newAccount(stacks) {
  const account = { stacks, objects: new Map(), regions: new Set(), created: [] };
  const described = (name) => ({
    StackName: name,
    StackId: name,
    StackStatus: stacks[name],
    CreationTime: new Date().toISOString(),
    Outputs: { member: { OutputKey: name === 'Squall' ? 'ApiUrl' : 'BootstrapVersion', OutputValue: 99 } },
  });
  const query = {
    GetCallerIdentity: () => ({ Account: ACCOUNT, Arn: `arn:aws:iam::${ACCOUNT}:user/new` }),
    AssumeRole: () => ({
      Credentials: { AccessKeyId: 'a', SecretAccessKey: 's', SessionToken: 't', Expiration: '2099-01-01T00:00:00Z' },
    }),
    DescribeStacks: (name) => stacks[name] && { Stacks: { member: described(name) } },
    CreateChangeSet: (name) => ({ Id: name, StackId: name }),
    DescribeChangeSet: (name) => ({
      Status: 'CREATE_COMPLETE',
      ChangeSetId: name,
      ChangeSetName: name,
      StackId: name,
      Changes: { member: { Type: 'Resource' } },
    }),
    ExecuteChangeSet(name) {
      stacks[name] = 'CREATE_COMPLETE';
      account.created.push(name);
      return {};
    },
  };
  function answer({ method, url, headers }, body) {
    const [, region, service] = /Credential=[^/]+\/\d+\/([\w-]+)\/(\w+)/.exec(headers.authorization);
    account.regions.add(region);
    if (service === 'lambda') return [200, '{"AccountLimit":{"UnreservedConcurrentExecutions":10}}'];
    if (service === 'ssm') {
      return stacks.CDKToolkit ? [200, '{"Parameter":{"Value":"99"}}'] : [400, '{"__type":"ParameterNotFound"}'];
    }
    if (service === 's3') {
      const content = headers['content-encoding']?.includes('aws-chunked') ? unchunked(body) : body;
      if (method === 'PUT') account.objects.set(url.split('?')[0].split('/').at(-1), content);
      return [200, method === 'PUT' ? '' : '<Result/>'];
    }
    const { Action, StackName, ChangeSetName } = Object.fromEntries(new URLSearchParams(String(body)));
    const result = query[Action] ? query[Action](StackName ?? ChangeSetName) : {};
    if (result) return [200, xml({ Response: { [`${Action}Result`]: result } })];
    const Message = `Stack with id ${StackName} does not exist`;
    return [400, xml({ ErrorResponse: { Error: { Code: 'ValidationError', Message } } })];
  }
  const server = createServer(async (request, response) => {
    const [status, content] = answer(request, await buffer(request));
    response.writeHead(status).end(content);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(account, { endpoint: `http://127.0.0.1:${server.address().port}` });
}

/** The profile's Region is eu-west-1, and AWS_DEFAULT_REGION names another. */
function deploy({ endpoint }, ...args) {
  const cwd = mkdtempSync(join(tmpdir(), 'squall-first-deploy-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  for (const name of ['x64', 'arm64']) writeFileSync(join(cwd, `${name}.tgz`), `Node for ${name}`);
  writeFileSync(join(cwd, 'config'), '[default]\nregion = eu-west-1\n');
  const env = {
    ...process.env,
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: undefined,
    AWS_DEFAULT_REGION: 'us-west-2',
    AWS_CONFIG_FILE: join(cwd, 'config'),
    CDK_HOME: cwd,
    SQUALL_RUNTIME_X64: 'x64.tgz',
    SQUALL_RUNTIME_ARM64: 'arm64.tgz',
  };
  const words = [packagePath('bin/squall'), 'deploy', '--yes', '--json', '--out', 'out', ...args];
  return new Promise((resolve) => {
    execFile(process.execPath, words, { cwd, env }, (_, stdout, stderr) => resolve({ ...JSON.parse(stdout), stderr }));
  });
}

test.each(['REVIEW_IN_PROGRESS', 'ROLLBACK_COMPLETE'])(
  'a stack left %s is no obstacle, and the missing bootstrap stack is named',
  async (status) => {
    const account = await newAccount({ Squall: status });
    const { error } = await deploy(account);
    expect([error.code, account.created]).toEqual(['not-bootstrapped', []]);
  },
);

test('a new account is bootstrapped, gets every file that hosts and functions load, and fits its quota', async () => {
  const account = await newAccount({});
  const { outputs, assembly, stderr } = await deploy(account, '--bootstrap');
  expect(outputs, stderr).toHaveProperty('ApiUrl');
  expect([account.created, [...account.regions]]).toEqual([['CDKToolkit', 'Squall'], ['eu-west-1']]);

  const [, published] = [...account.objects].find(([key]) => key.endsWith('.json'));
  const resources = Object.values(JSON.parse(published).Resources).map(({ Properties }) => Properties);
  const functions = resources.filter((one) => one?.Handler);
  for (const { Code } of functions) expect(String(account.objects.get(Code.S3Key))).toMatch(/^PK.*index\.mjs/s);

  const hold = functions.find(({ Environment }) => Environment.Variables.SQUALL_HOST_FILES_BUCKET);
  const documents = JSON.stringify(resources.filter((one) => one?.DocumentType));
  for (const name of ['AGENT', 'RUNTIME_X64', 'RUNTIME_ARM64']) {
    const file = account.objects.get(hold.Environment.Variables[`SQUALL_${name}_KEY`]);
    expect(documents).toContain(createHash('sha256').update(file).digest('hex'));
  }
  const policy = readFileSync(join(assembly, `asset.${hold.Code.S3Key.replace('.zip', '')}`, 'policy.json'));
  expect(JSON.parse(policy).limits.concurrentRuns).toBe(5);
});
