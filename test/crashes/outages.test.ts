import { setTimeout as sleep } from 'node:timers/promises';
import { DynamoDBClient, GetItemCommand, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { afterEach, describe, expect, it } from 'vitest';
import { leaseKey } from '../../shared/protocol/lease.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { pidOf } from '../agent/support/observe.ts';
import { freeze, sweepUntil, useApps } from './support.ts';

describe.runIf(canTestFaults())('AWS fails in mid-fault', () => {
  const world = useApps({ orders: 2, payments: 1 });
  const fail = (service) => world.sandbox.control('Disrupt', { service, mode: 'fail' });
  const restore = () => world.sandbox.control('Restore');
  afterEach(restore);

  async function leaseWrittenAt(runId) {
    const s3 = new S3Client({ ...world.sandbox.aws(), forcePathStyle: true });
    const lease = { Bucket: world.sandbox.outputs.LeaseBucketName, Key: leaseKey(runId, 0) };
    const { Body } = await s3.send(new GetObjectCommand(lease));
    return JSON.parse(await Body.transformToString()).writtenAt;
  }

  it('a brief S3 error and a crash of the hold function do not end the run', async () => {
    const { sandbox, apps } = world;
    const id = await apps.orders.inject({ faults: [freeze('16s')] });
    // Longer than the time between renewals, so that at least one fails.
    await fail('s3');
    await sleep(2200);
    await restore();
    // The crash comes straight after a renewal, so that the next function has the lease's whole time to start.
    const restoredAt = Date.now();
    await expect.poll(() => leaseWrittenAt(id), { timeout: 30_000 }).toBeGreaterThan(restoredAt);
    await sandbox.control('Crash', { name: 'hold' });
    expect(await apps.orders.victims()).toEqual(['frozen', 'frozen']);
    await apps.orders.endsCleanAs(id, { verdict: 'passed' });
  });

  it("S3 failing for the lease's time-out ends the run, which is no pass", async () => {
    const { orders } = world.apps;
    const id = await orders.inject();
    await fail('s3');
    await orders.becomes('running');
    await restore();
    await orders.endsCleanAs(id, { verdict: 'aborted', code: 'lease-lost' });
  });

  it('the kill switch works with the API, Step Functions and SSM down', async () => {
    const { sandbox, apps } = world;
    const runs = await Promise.all(Object.values(apps).map(async (app) => ({ app, id: await app.inject() })));
    await Promise.all(['execute-api', 'states', 'ssm'].map(fail));
    expect(await sandbox.cli('kill', '--reason', 'drill')).toMatchObject({ code: 0 });
    await Promise.all(runs.map(({ app }) => app.becomes('running')));
    await restore();
    expect(await sandbox.cli('kill', '--release')).toMatchObject({ code: 0 });
    for (const { app, id } of runs) {
      const { steps } = await app.endsCleanAs(id, { verdict: 'aborted', code: 'kill-switch' });
      expect(steps[0].hosts[app.host.id].ended.cause).toBe('stopped');
    }
  });

  it('a run whose record is malformed blocks neither the kill switch nor other runs', async () => {
    const { sandbox, apps } = world;
    const { orders, payments } = apps;
    const [sound, broken] = await Promise.all([orders.inject(), payments.inject()]);
    // With its agent and watchdog dead, only a revert from the control plane can clean this host.
    const pids = await Promise.all([pidOf(orders.host, 'watchdog'), pidOf(orders.host, 'agent')]);
    await orders.host.sh(`kill -STOP ${pids.toReversed().join(' ')}; kill -KILL ${pids.join(' ')}`);
    const table = new DynamoDBClient(sandbox.aws());
    const { TableName } = sandbox.outputs;
    const Key = { pk: { S: `run#${broken}` }, sk: { S: 'head' } };
    const { Item } = await table.send(new GetItemCommand({ TableName, Key }));
    const malformed = JSON.stringify({ ...JSON.parse(Item.json.S), spec: {} });
    await table.send(new PutItemCommand({ TableName, Item: { ...Item, json: { S: malformed } } }));

    expect(await sandbox.cli('kill')).toMatchObject({ code: 0 });
    await Promise.all([orders.becomes('running'), payments.becomes('running')]);
    expect(await sandbox.cli('kill', '--release')).toMatchObject({ code: 0 });
    await orders.endsCleanAs(sound, { verdict: 'aborted', code: 'kill-switch' });
    await orders.endsCleanAs(await orders.start({ faults: [freeze('3s')] }), { verdict: 'passed' });

    await table.send(new PutItemCommand({ TableName, Item }));
    await sandbox.api('abortRun', { id: broken });
    await sweepUntil(sandbox, async () => expect((await sandbox.api('status', {})).runs).toEqual([]));
    await payments.endsCleanAs(broken, { verdict: 'aborted' });
  });
});
