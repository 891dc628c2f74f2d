import { once } from 'node:events';
import { existsSync, openSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import { join } from 'node:path';
import * as z from 'zod';
import type { Assembly } from '../assembly.ts';
import { AUTHENTICATE_PATH } from '../cluster/places.ts';
import type { Settings } from '../folder.ts';
import type { Hosts } from '../hosts/client.ts';
import { shortSocketPath } from '../hosts/socket-path.ts';
import { apiGatewayService } from './api-gateway.ts';
import { cloudFormationService } from './cloudformation.ts';
import { cloudWatchService } from './cloudwatch.ts';
import { startAlarms } from './cloudwatch-alarms.ts';
import { controlService } from './controls.ts';
import { createDisruptions } from './disruptions.ts';
import { dynamoDbService } from './dynamodb.ts';
import { ec2Service } from './ec2.ts';
import { startEks } from './eks.ts';
import { listener, type RecordedCall, signedRequests } from './endpoint.ts';
import { createBus } from './eventbridge.ts';
import { openFauxqs } from './fauxqs.ts';
import { stackAccess } from './iam/access.ts';
import { lambdaService } from './lambda.ts';
import { hostFunctions } from './lambda-host.ts';
import { embeddedSamples, openMetricStore, sampleSchema } from './metric-store.ts';
import { jsonService, parseJson } from './protocols.ts';
import { s3Service } from './s3.ts';
import { startScheduler } from './scheduler.ts';
import type { Reply, Request } from './service.ts';
import { createTopics } from './sns.ts';
import { createQueues } from './sqs.ts';
import { startMappings } from './sqs-mappings.ts';
import { openCalendars } from './ssm-calendars.ts';
import { commandOperations } from './ssm-commands.ts';
import { loadDocuments } from './ssm-documents.ts';
import { opsItemOperations } from './ssm-ops-items.ts';
import { parameterOperations } from './ssm-parameters.ts';
import { resolveStack } from './stack.ts';
import { openState } from './state.ts';
import { stepFunctionsService } from './step-functions.ts';
import { stsService } from './sts.ts';
import { targetDelivery } from './targets.ts';

/** Longer than any client keeps an idle connection, so that none is closed under a request. */
const KEEP_ALIVE_MS = 10 * 60_000;

/** Creates the stack's resources, and serves them on loopback and on the hosts' socket. */
export async function startLocalAws(dir: string, settings: Settings, assembly: Assembly, hosts: Hosts): Promise<void> {
  const { secret, port } = settings;
  const { files } = assembly;
  const stack = resolveStack(assembly.template, assembly.stackName, `http://127.0.0.1:${port}`);
  const checkAccess = stackAccess(stack, hosts);
  const dynamodb = await dynamoDbService(stack, dir);
  const fauxqs = await openFauxqs(dir);
  const eks = await startEks(stack, secret, hosts);
  const state = openState(dir);
  const metrics = openMetricStore(state);

  // From here to the listening, nothing may wait: functions that start early would find no endpoint.
  const onLog = (line: string): void => metrics.add(embeddedSamples(line));
  const endpoint = `http://${hosts.status.awsHost}:${port}`;
  const functions = hostFunctions(stack, { dir, secret, files, endpoint, onLog });
  const queues = createQueues(stack, fauxqs);
  const topics = createTopics(stack, settings.topics, fauxqs, state);
  const deliver = targetDelivery(queues, topics, functions);
  const bus = createBus(stack, deliver, state);
  const scheduler = startScheduler(stack, deliver, state);
  const documents = loadDocuments(stack, state);
  const calendars = openCalendars(state);
  const disruptions = createDisruptions();
  const { record, calls } = callLog(settings.recordCalls ? join(dir, 'calls.jsonl') : undefined);
  const services = Object.entries({
    cloudformation: cloudFormationService(stack),
    dynamodb,
    ec2: ec2Service(hosts),
    eks: eks.service,
    events: bus.service,
    'execute-api': apiGatewayService(stack, functions),
    lambda: lambdaService(functions),
    monitoring: cloudWatchService(metrics, startAlarms(stack, metrics, bus, state)),
    s3: s3Service(stack, fauxqs, state, files),
    sandbox: controlService({ stack, bus, calendars, calls, disruptions, functions, metrics, scheduler, topics }),
    scheduler: scheduler.service,
    sns: topics.service,
    sqs: queues.service,
    ssm: jsonService({
      ...documents.operations,
      ...calendars.operations,
      ...commandOperations(documents, hosts, state),
      ...parameterOperations(state),
      ...opsItemOperations(state),
    }),
    states: stepFunctionsService(stack, functions, bus, state),
    sts: stsService,
  });
  startMappings(stack, queues, functions);

  const signed = signedRequests({ secret, services: new Map(services), disruptions, checkAccess, record });
  // Only the folder's owner and the hosts reach the socket, so the shop's metrics need no signature there.
  async function fromHosts(request: Request): Promise<Reply> {
    if (request.path === AUTHENTICATE_PATH) return eks.authenticate(request);
    if (request.path !== '/sandbox/metrics') return signed(request);
    metrics.add(z.array(sampleSchema).parse(parseJson(request.body)));
    return { status: 204 };
  }
  const serve = (handler: RequestListener): Server => createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, handler);
  rmSync(join(dir, 'aws.sock'), { force: true });
  await Promise.all([
    once(serve(listener(signed)).listen(port, '127.0.0.1'), 'listening'),
    once(serve(listener(fromHosts)).listen(shortSocketPath(dir, 'aws.sock').path), 'listening'),
  ]);
}

function callLog(file: string | undefined): { record(call: RecordedCall): void; calls(): RecordedCall[] } {
  const descriptor = file === undefined ? undefined : openSync(file, 'a');
  return {
    record: (call) => void (descriptor !== undefined && writeSync(descriptor, `${JSON.stringify(call)}\n`)),
    calls() {
      const lines = file && existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
      return lines.filter(Boolean).map((line) => JSON.parse(line));
    },
  };
}
