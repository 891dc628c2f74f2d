import { randomBytes } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { ssmCommandReader } from '../../shared/aws/command-reader.ts';
import { sfnExecutions } from '../../shared/aws/executions.ts';
import { ec2Fleet } from '../../shared/aws/fleet.ts';
import { s3Leases } from '../../shared/aws/leases.ts';
import { ssmReverter } from '../../shared/aws/reverter.ts';
import { dynamoTable } from '../../shared/aws/table.ts';
import { s3Vault } from '../../shared/aws/vault.ts';
import { UnknownHostError } from '../../shared/ports/commands.ts';
import { messageContract, metricContract, patiently, scheduleContract, unique } from './signal-contracts.ts';

const NO_HOST = 'i-0000000000000dead';

function tableContract(table) {
  const newItem = () => ({ partition: `contract#${unique()}`, sort: 'a' });
  const expiresAt = Date.now() + 3_600_000;

  test('of many writers that expect the same, one wins', async () => {
    const key = newItem();
    const race = (expected) =>
      Promise.all([1, 2, 3, 4, 5].map((value) => table.put(key, value, { expect: expected, expiresAt })));
    expect((await race(null)).filter(Boolean)).toHaveLength(1);
    const won = await race((await table.get(key)).revision);
    expect(won.filter(Boolean)).toHaveLength(1);
    expect((await table.get(key)).value).toBe(won.indexOf(true) + 1);
  });

  test('a stale revision neither deletes nor revives', async () => {
    const key = newItem();
    await table.put(key, 'same');
    const stale = (await table.get(key)).revision;
    await table.put(key, 'same');
    expect(await table.delete(key, stale)).toBe(false);
    const { revision } = await table.get(key);
    expect([await table.delete(key, revision), await table.delete(key, revision)]).toEqual([true, true]);
    expect(await table.put(key, 'back', { expect: revision })).toBe(false);
    expect(await table.get(key)).toBeUndefined();
  });

  test('a value larger than an item is stored if it compresses, and refused if not', async () => {
    const key = newItem();
    const value = { text: '界\u0000'.repeat(200_000), empty: '', none: null };
    await table.put(key, value, { expiresAt });
    await expect(table.put(key, randomBytes(420_000).toString('base64'))).rejects.toThrow(/Cannot store contract#/);
    expect((await table.get(key)).value).toEqual(value);
  });

  test('queries keep their bounds, order and limit across pages', async () => {
    const { partition } = newItem();
    for (const sort of 'abcde')
      await table.put({ partition, sort }, randomBytes(300_000).toString('hex'), { expiresAt });
    const sorts = async (query) => (await table.query({ partition, ...query })).map(({ key }) => key.sort).join('');
    expect(await sorts({})).toBe('abcde');
    expect(await sorts({ from: 'b', to: 'c' })).toBe('bc');
    expect(await sorts({ from: 'e' })).toBe('e');
    expect(await sorts({ to: 'd', descending: true, limit: 2 })).toBe('dc');
    expect(await sorts({ from: 'c', to: 'b' })).toBe('');
  });
}

const newKey = () => `contract/${unique()}`;

async function upload({ url, fields }, key, content) {
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...fields, key })) body.set(name, value);
  body.set('file', new Blob([content]));
  return (await fetch(url, { method: 'POST', body })).ok;
}

function leaseContract(leases) {
  test('a late write cannot replace a newer one', async () => {
    const key = newKey();
    expect([await leases.get(key), await leases.put(key, 'early', '"0123"')]).toEqual([undefined, undefined]);
    const first = await leases.put(key, 'one', null);
    expect(await leases.put(key, 'again', null)).toBeUndefined();
    const second = await leases.put(key, 'two', first);
    expect(await leases.get(key)).toEqual({ body: 'two', etag: second });
    await leases.put(key, 'tombstone');
    expect(await leases.put(key, 'three', second)).toBeUndefined();
    expect(await (await fetch(await leases.signRead(key))).text()).toBe('tombstone');
  });

  test('a host can write through a signed link and a signed form', async () => {
    const key = newKey();
    const { url, headers } = await leases.signFixedWrite(key, 'stop');
    expect((await fetch(url, { method: 'PUT', headers, body: 'stop' })).ok).toBe(true);
    expect((await leases.get(key)).body).toBe('stop');
    expect(await upload(await leases.signUploads(`${key}/`), `${key}/host/ready`, '{}')).toBe(true);
    expect(await leases.list(`${key}/`)).toMatchObject([{ key: `${key}/host/ready`, modifiedAt: expect.any(Number) }]);
  });
}

function signatureContract(leases) {
  test('a fixed write takes no other body', async () => {
    const { url, headers } = await leases.signFixedWrite(newKey(), 'stop');
    expect((await fetch(url, { method: 'PUT', headers, body: 'live' })).ok).toBe(false);
    expect((await fetch(url, { method: 'PUT', body: 'live' })).ok).toBe(false);
  });

  test('a form takes nothing large, and nothing outside its prefix', async () => {
    const prefix = `${newKey()}/`;
    const form = await leases.signUploads(prefix);
    expect(await upload(form, newKey(), '{}')).toBe(false);
    expect(await upload(form, `${prefix}large`, 'x'.repeat(300_000))).toBe(false);
  });
}

function vaultContract(bucket) {
  test('the first body under a key stays the only one', async () => {
    const [vault, key] = [s3Vault(bucket), newKey()];
    await vault.put(key, 'first 界');
    await vault.put(key, 'second');
    const versions = await vault.versions(key);
    expect(versions).toEqual([{ key, versionId: expect.any(String) }]);
    expect(await vault.get(key, versions[0].versionId)).toBe('first 界');
  });
}

const optedIn = () => ec2Fleet().running({ squall: ['inject'] });

function fleetContract() {
  test('tags match literally, and an unknown id is left out', async () => {
    const [fleet, [host]] = [ec2Fleet(), await optedIn()];
    expect(host).toMatchObject({ state: 'running', address: expect.any(String), tags: { squall: 'inject' } });
    expect(await fleet.running({ squall: ['*', 'injec?'] })).toEqual([]);
    expect(await fleet.byId([NO_HOST, host.id])).toEqual([host]);
    expect(await fleet.byId([])).toEqual([]);
  });
}

function commandContract(revertDocument) {
  const commands = ssmCommandReader({});
  const reverter = ssmReverter(revertDocument);

  test('an unknown host is not online', async () => {
    const [{ id }] = await optedIn();
    expect(await commands.online([NO_HOST, id])).toEqual([id]);
  });

  test('reverting a run that never was touches nothing, and one unknown host sinks the call', async () => {
    const [{ id }] = await optedIn();
    const revert = (hostIds) => reverter.revert({ runId: `run-${unique()}`, step: 0, hostIds, force: false });
    await expect(revert([id, NO_HOST])).rejects.toBeInstanceOf(UnknownHostError);
    const commandId = await revert([id]);
    const result = { hostId: id, state: 'succeeded', output: expect.stringContaining('squall untouched') };
    await vi.waitFor(async () => expect(await commands.results(commandId)).toMatchObject([result]), patiently);
  });
}

function executionContract(stateMachineArn) {
  test('an execution starts once, and ends', async () => {
    const executions = sfnExecutions(stateMachineArn);
    const runId = `run-${unique()}`;
    expect(await executions.state(runId)).toBe('missing');
    await executions.start(runId);
    await executions.start(runId);
    await vi.waitFor(async () => expect(await executions.state(runId)).toBe('ended'), patiently);
    await executions.start(runId);
    expect(await executions.state(runId)).toBe('ended');
    await executions.start(runId, 'stop');
    await vi.waitFor(async () => expect(await executions.state(`${runId}-stop`)).not.toBe('missing'), patiently);
  });
}

/** Points the adapters at a place. Without an `endpoint` that is AWS itself. */
export function connectTo({ endpoint, region, accessKeyId, secretAccessKey, sessionToken }) {
  vi.stubEnv('AWS_ENDPOINT_URL', endpoint);
  vi.stubEnv('AWS_REGION', region);
  vi.stubEnv('AWS_ACCESS_KEY_ID', accessKeyId);
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', secretAccessKey);
  vi.stubEnv('AWS_SESSION_TOKEN', sessionToken);
}

/**
 * What the adapters need of AWS. Takes the outputs of a deployed stack that has an opted-in host, and the names of the
 * parts that an emulator lacks. It injects nothing.
 */
export function adapterContract(outputs, lacks = []) {
  const parts = {
    table: () => tableContract(dynamoTable(outputs.TableName)),
    leases: () => leaseContract(s3Leases(outputs.LeaseBucketName)),
    signatures: () => signatureContract(s3Leases(outputs.LeaseBucketName)),
    vault: () => vaultContract(outputs.AuditBucketName),
    fleet: fleetContract,
    'run-command': () => commandContract(outputs.RevertDocumentName),
    executions: () => executionContract(outputs.StateMachineArn),
    schedules: () => scheduleContract(outputs.StateMachineArn),
    messages: () => messageContract(outputs),
    metrics: metricContract,
  };
  const unknown = lacks.find((name) => !Object.hasOwn(parts, name));
  if (unknown) throw new Error(`The contract has no part "${unknown}". It has ${Object.keys(parts).join(', ')}.`);
  for (const [name, part] of Object.entries(parts)) if (!lacks.includes(name)) describe(`contract: ${name}`, part);
}
