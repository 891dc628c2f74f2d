import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { Hosts, ScriptStep, StepResult } from '../hosts/client.ts';
import { instanceArn } from './ec2.ts';
import { type Operation, operation } from './protocols.ts';
import { AwsError, page } from './service.ts';
import { type Documents, documentArn, renderSteps } from './ssm-documents.ts';
import type { State } from './state.ts';

interface Invocation {
  commandId: string;
  hostId: string;
  document: string;
  version: string;
  comment?: string;
  requestedAt: number;
  expiresAt: number;
  status: string;
  detail?: string;
  /** Dropped once the invocation ends. */
  steps?: ScriptStep[];
  results: StepResult[];
}

const LISTED_OUTPUT = 2500;
const instanceId = z.string().regex(/^(i-(\w{8}|\w{17})|mi-\w{17})$/);
const sendSchema = z
  .strictObject({
    DocumentName: z.string(),
    DocumentVersion: z.string().optional(),
    InstanceIds: z.array(instanceId).min(1).max(50),
    Parameters: z.record(z.string(), z.array(z.string())).default({}),
    TimeoutSeconds: z.number().int().min(30).max(2_592_000).default(3600),
    Comment: z.string().max(100).optional(),
    MaxConcurrency: z.string().optional(),
    MaxErrors: z.string().optional(),
  })
  .refine(
    ({ InstanceIds, MaxConcurrency, MaxErrors }) =>
      InstanceIds.length === 1 || (MaxConcurrency === '100%' && MaxErrors === '100%'),
    'The sandbox delivers to every host at once, so for several hosts MaxConcurrency and MaxErrors must be 100%',
  );
const listSchema = z.strictObject({
  CommandId: z.string().length(36).optional(),
  InstanceId: instanceId.optional(),
  Details: z.boolean().default(false),
  MaxResults: z.number().int().min(1).max(50).default(50),
  NextToken: z.string().optional(),
});
const informationSchema = z.strictObject({
  Filters: z
    .array(z.strictObject({ Key: z.literal('InstanceIds'), Values: z.array(z.string()).min(1).max(100) }))
    .default([]),
  MaxResults: z.number().int().min(5).max(50).default(10),
  NextToken: z.string().optional(),
});

export function commandOperations(documents: Documents, hosts: Hosts, state: State): Record<string, Operation> {
  const invocations = state.collection<Invocation>('invocations');
  const save = (invocation: Invocation): void =>
    invocations.set(`${invocation.commandId}/${invocation.hostId}`, invocation);

  /** Asking a host for the same command again joins it, so this also resumes after a restart. */
  async function deliver(invocation: Invocation): Promise<void> {
    const { hostId, commandId, steps = [] } = invocation;
    let expired = false;
    const expire = (): void => {
      expired = true;
      hosts.cancel(hostId, commandId).catch(console.error);
    };
    const expiry = setTimeout(expire, Math.max(1, Math.min(2 ** 31 - 1, invocation.expiresAt - Date.now())));
    const end = (ending: Partial<Invocation>): void => save({ ...invocation, steps: undefined, ...ending });
    try {
      const started = (): void => save({ ...invocation, status: 'InProgress' });
      const { status, steps: results } = await hosts.runCommand(hostId, commandId, steps, started);
      if (expired) end({ status: 'TimedOut', detail: 'DeliveryTimedOut' });
      else end({ status, results, detail: status === 'TimedOut' ? 'ExecutionTimedOut' : status });
    } catch (error) {
      console.error(error);
      end({ status: 'Failed', detail: 'Undeliverable' });
    } finally {
      clearTimeout(expiry);
    }
  }

  async function send(input: z.infer<typeof sendSchema>): Promise<object> {
    const document = documents.find(input.DocumentName, input.DocumentVersion);
    const steps = renderSteps(document, input.Parameters);
    const known = new Set((await hosts.list()).filter((host) => host.state !== 'terminated').map((host) => host.id));
    if (!input.InstanceIds.every((id) => known.has(id))) {
      throw new AwsError('InvalidInstanceId', 'Instances not in a valid state for account');
    }
    const requestedAt = Date.now();
    // A command expires only after the wait to start and the time to run, together.
    const seconds = steps.reduce((sum, step) => sum + (step.timeoutSeconds ?? 3600), input.TimeoutSeconds);
    const command = { commandId: randomUUID(), document: document.name, version: document.version, steps };
    for (const hostId of new Set(input.InstanceIds)) {
      const times = { requestedAt, expiresAt: requestedAt + seconds * 1000 };
      const invocation = { ...command, ...times, hostId, comment: input.Comment, status: 'Pending', results: [] };
      save(invocation);
      void deliver(invocation);
    }
    return { Command: { CommandId: command.commandId, DocumentName: document.name, Status: 'Pending' } };
  }

  function list({ CommandId, InstanceId, Details, MaxResults, NextToken }: z.infer<typeof listSchema>): object {
    const matching = invocations
      .values()
      .filter(({ commandId, hostId }) => commandId === (CommandId ?? commandId) && hostId === (InstanceId ?? hostId));
    const { items, next } = page(matching, MaxResults, NextToken);
    return { CommandInvocations: items.map((item) => listed(item, Details)), NextToken: next };
  }

  async function information({ Filters, MaxResults, NextToken }: z.infer<typeof informationSchema>): Promise<object> {
    const matching = (await hosts.list()).filter(
      (host) => host.state === 'running' && Filters.every(({ Values }) => Values.includes(host.id)),
    );
    const { items, next } = page(matching, MaxResults, NextToken);
    const InstanceInformationList = items.map((host) => ({
      InstanceId: host.id,
      PingStatus: host.online ? 'Online' : 'ConnectionLost',
      LastPingDateTime: Date.now() / 1000 - (host.online ? 0 : 600),
      PlatformType: 'Linux',
      ResourceType: 'EC2Instance',
    }));
    return { InstanceInformationList, NextToken: next };
  }

  for (const invocation of invocations.values()) if (invocation.steps) void deliver(invocation);
  return {
    SendCommand: operation(sendSchema, send, (input) => [
      documentArn(input.DocumentName),
      ...input.InstanceIds.map(instanceArn),
    ]),
    ListCommandInvocations: operation(listSchema, list),
    DescribeInstanceInformation: operation(informationSchema, information),
  };
}

function listed(invocation: Invocation, details: boolean): object {
  const plugins = invocation.results.map(({ name, status, code, stdout, stderr }) => ({
    Name: name,
    Status: status,
    ResponseCode: code,
    Output: (stderr ? `${stdout}\n----------ERROR-------\n${stderr}` : stdout).slice(0, LISTED_OUTPUT),
  }));
  return {
    CommandId: invocation.commandId,
    InstanceId: invocation.hostId,
    DocumentName: invocation.document,
    DocumentVersion: invocation.version,
    Comment: invocation.comment,
    RequestedDateTime: invocation.requestedAt / 1000,
    Status: invocation.status,
    StatusDetails: invocation.detail ?? invocation.status,
    CommandPlugins: details ? plugins : [],
  };
}
