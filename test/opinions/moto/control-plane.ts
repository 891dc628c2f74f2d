// Takes the place of a sandbox's control plane. It hosts the functions, with the API and the queue pollers that invoke
// them, and delivers Run Command. Every other request goes to moto as it came.
import { EventEmitter, once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { CloudWatchClient, PutMetricDataCommand } from '@aws-sdk/client-cloudwatch';
import { DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import pLimit from 'p-limit';
import { request as send } from 'undici';
import { readAssembly } from '../../../sandbox/assembly.ts';
import { ACCOUNT, nameOf } from '../../../sandbox/aws/account.ts';
import { apiGatewayService } from '../../../sandbox/aws/api-gateway.ts';
import { listener } from '../../../sandbox/aws/endpoint.ts';
import { callerOf } from '../../../sandbox/aws/identity.ts';
import { lambdaService } from '../../../sandbox/aws/lambda.ts';
import { hostFunctions } from '../../../sandbox/aws/lambda-host.ts';
import { jsonService, targetOf } from '../../../sandbox/aws/protocols.ts';
import { readClaim } from '../../../sandbox/aws/signature.ts';
import { startMappings } from '../../../sandbox/aws/sqs-mappings.ts';
import { commandOperations } from '../../../sandbox/aws/ssm-commands.ts';
import { loadDocuments } from '../../../sandbox/aws/ssm-documents.ts';
import { resolveStack } from '../../../sandbox/aws/stack.ts';
import { openState } from '../../../sandbox/aws/state.ts';
import { connectionTo, readSettings } from '../../../sandbox/folder.ts';
import { findHosts } from '../../../sandbox/hosts/client.ts';
import { shortSocketPath } from '../../../sandbox/hosts/socket-path.ts';
import { inBatches } from '../../../shared/store/batches.ts';
import { launchInstances } from '../instances.ts';
import { loadStack } from '../load-stack.ts';

const [dir, moto] = process.argv.slice(2);
const settings = readSettings(dir);
const { endpoint, region, ...credentials } = connectionTo(settings);
const aws = { endpoint: moto, region, credentials };
const hosts = await findHosts(dir);
const { template, stackName, files } = readAssembly(dir);
const stack = resolveStack(template, stackName, endpoint);

await loadStack(aws, stack, files, settings.topics);
const instances = await launchInstances(aws, await hosts.list());

const functions = hostFunctions(stack, {
  dir,
  files,
  secret: settings.secret,
  endpoint: `http://${hosts.status.awsHost}:${settings.port}`,
  onLog() {},
});
const state = openState(dir);
const runCommand = commandOperations(loadDocuments(stack, state), hosts, state);
const glue = {
  lambda: lambdaService(functions),
  'execute-api': apiGatewayService(stack, functions),
  ssm: jsonService(runCommand),
};

const POLLING = { ReceiveMessage: ReceiveMessageCommand, DeleteMessage: DeleteMessageCommand };
const queues = new SQSClient({ ...aws, useQueueUrlAsEndpoint: false });
const call = (action, queueArn, input) =>
  queues.send(new POLLING[action]({ QueueUrl: `${moto}/${ACCOUNT}/${nameOf(queueArn)}`, ...input }));
startMappings(stack, { call, hasMessages: () => true, arrivals: new EventEmitter() }, functions);

const cloudWatch = new CloudWatchClient({ ...aws, disableRequestCompression: true });

async function putShopMetrics(samples) {
  const MetricData = samples
    .filter(({ dimensions }) => !dimensions.InstanceId)
    .flatMap(({ name: MetricName, dimensions, at, values }) => {
      const Dimensions = Object.entries(dimensions).map(([Name, Value]) => ({ Name, Value }));
      const datum = { MetricName, Dimensions, Timestamp: new Date(at), StorageResolution: 1 };
      return inBatches(values, 150).map((Values) => ({ ...datum, Values }));
    });
  if (MetricData.length > 0) await cloudWatch.send(new PutMetricDataCommand({ Namespace: 'Shop', MetricData }));
  return { status: 204 };
}

async function forward({ method, url, headers, body }) {
  const { host, connection, expect, 'content-length': length, 'transfer-encoding': encoding, ...kept } = headers;
  const response = await send(moto + url, { method, headers: kept, body });
  const { 'content-length': _, ...replied } = response.headers;
  return { status: response.statusCode, headers: replied, body: Buffer.from(await response.body.arrayBuffer()) };
}

// moto's conditional writes are not atomic.
const inTurn = pLimit(1);

async function answer(request) {
  if (request.path === '/sandbox/metrics') return putShopMetrics(JSON.parse(request.body));
  const { service: name, accessKeyId } = readClaim(request) ?? {};
  const service = name === 'ssm' && !(targetOf(request) in runCommand) ? undefined : glue[name];
  if (service) return Promise.try(() => service.parse(request, callerOf(accessKeyId)).answer()).catch(service.refuse);
  if (name === 'dynamodb') return inTurn(() => forward(request));
  if (name !== 'ec2') return forward(request);
  const reply = await forward({ ...request, body: instances.toEmulator(request.body.toString()) });
  return { ...reply, body: instances.fromEmulator(reply.body.toString()) };
}

const serve = () => createServer({ keepAliveTimeout: 600_000 }, listener(answer));
rmSync(join(dir, 'aws.sock'), { force: true });
await once(serve().listen(settings.port, '127.0.0.1'), 'listening');
await once(serve().listen(shortSocketPath(dir, 'aws.sock').path), 'listening');
process.on('unhandledRejection', console.error);
process.on('disconnect', () => process.exit());
process.send('ready');
