import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { selfCheckInput } from '../../events/tick.ts';
import { SquallStack } from '../../infra/index.ts';
import { resolveStack } from '../../sandbox/aws/stack.ts';
import { FUNCTIONS, type FunctionName } from '../../shared/stack/functions.ts';
import { nodeCpuMs } from './child-cpu.ts';

interface Lambda {
  Code: { S3Key: string };
  Environment: { Variables: Record<string, string> };
}

const INVOKE = `const { handler } = await import(process.argv[1]);
await handler(JSON.parse(process.argv[2]), { getRemainingTimeInMillis: () => 100_000 });`;

const task = (name: string): object => ({ runId: 'run-0123456789abcdef', task: name });
const message = (body: string): object => ({ Records: [{ messageId: 'first', body }] });
/** A function that is not named here gets an empty event. */
const EVENTS: Partial<Record<FunctionName, object>> = {
  admit: message(selfCheckInput('2027-01-01T00:00:00Z')),
  api: {
    routeKey: 'GET /status',
    requestContext: { authorizer: { iam: { userArn: 'arn:aws:iam::111122223333:root' } } },
  },
  orchestrate: task('plan'),
  hold: task('hold'),
  observe: task('observe'),
  settle: task('settle'),
  notify: message(JSON.stringify({ id: 'first', channels: [], page: false, subject: 'A', text: 'B' })),
};

/** CPU time for a new process to load each function of the synthesised stack and handle one event, in an empty account. */
export async function coldStarts(folder: string, policy: object): Promise<Map<string, number>> {
  const server = createServer((request, response) => {
    request.resume().on('end', () => response.end(request.headers['x-amz-target'] ? '{}' : '<Response/>'));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const policyFile = join(folder, 'deployed.json');
    writeFileSync(policyFile, JSON.stringify(policy));
    const app = new App({ outdir: join(folder, 'assembly') });
    new SquallStack(app, 'Squall', { policyFile, runtimes: { x64: policyFile, arm64: policyFile } });
    const { template } = app.synth().getStackByName('Squall');
    const lambdas = resolveStack(template, 'Squall', endpoint).all<Lambda>('AWS::Lambda::Function');
    const account = {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'a',
      AWS_SECRET_ACCESS_KEY: 's',
    };
    const times = new Map<string, number>();
    for (const name of Object.keys(FUNCTIONS) as FunctionName[]) {
      const lambda = lambdas.find(({ logicalId }) => logicalId.toLowerCase().includes(`functions${name}`));
      if (!lambda) throw new Error(`The stack has no function ${name}`);
      const { Code, Environment } = lambda.properties;
      const bundle = join(app.outdir, `asset.${Code.S3Key.replace('.zip', '')}`, 'index.mjs');
      const args = ['--input-type=module', '-e', INVOKE, bundle, JSON.stringify(EVENTS[name] ?? {})];
      times.set(name, await nodeCpuMs(args, { cwd: folder, env: { ...Environment.Variables, ...account } }));
    }
    return times;
  } finally {
    server.close().closeAllConnections();
  }
}
