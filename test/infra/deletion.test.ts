import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ListObjectVersionsCommand, S3Client } from '@aws-sdk/client-s3';
import { afterAll, expect, test, vi } from 'vitest';
import { ec2Fleet } from '../../shared/aws/fleet.ts';
import { startSandbox } from '../support/sandbox.ts';
import { scriptedAws } from './scripted-aws.ts';

const sandbox = await startSandbox({ hosts: [{ count: 1, bare: true }] });
afterAll(() => sandbox.stop());

const { Resources } = JSON.parse(readFileSync(join(sandbox.dir, 'assembly/Squall.template.json'), 'utf8'));
const idsOf = (type) => Object.keys(Resources).filter((id) => Resources[id].Type === type);
const [cleanExit] = idsOf('Custom::SquallCleanExit');

/** Does what CloudFormation does for a custom resource, and gives the answer. The first attempt at it fails. */
async function cloudFormationAsks(RequestType, LogicalResourceId) {
  const answers = await scriptedAws([503], [200]);
  const ResourceProperties = Resources[LogicalResourceId].Properties;
  const ResponseURL = `${process.env.AWS_ENDPOINT_URL}/answer`;
  const event = { RequestType, ResponseURL, StackId: 's', RequestId: 'r', LogicalResourceId, ResourceProperties };
  await sandbox.control('Invoke', { name: ResourceProperties.ServiceToken['Fn::GetAtt'][0], event });
  vi.unstubAllEnvs();
  expect([answers[1].method, answers[1].headers['content-type']]).toEqual(['PUT', undefined]);
  return JSON.parse(answers[1].body);
}

test('every other resource is deleted only after the clean exit', () => {
  expect([cleanExit, ...Resources[cleanExit].DependsOn].sort()).toEqual(Object.keys(Resources).sort());
});

test('the alarms are made after the first heartbeat', async () => {
  const [heartbeat] = idsOf('Custom::SquallFirstHeartbeat');
  for (const id of idsOf('AWS::CloudWatch::Alarm')) expect(Resources[id].DependsOn).toContain(heartbeat);
  expect(await cloudFormationAsks('Create', heartbeat)).toEqual({
    Status: 'SUCCESS',
    StackId: 's',
    RequestId: 'r',
    LogicalResourceId: heartbeat,
    PhysicalResourceId: heartbeat,
  });
});

test('the audit bucket keeps its policy', () => {
  const policy = idsOf('AWS::S3::BucketPolicy').find((id) => id.includes('Audit'));
  expect(Resources[policy].DeletionPolicy).toBe('RetainExceptOnCreate');
});

test('a deletion in mid-run starts the stopped instance and seals the audit first', async () => {
  const state = async () => (await ec2Fleet(sandbox.aws()).byId([sandbox.hosts[0].id]))[0].state;
  const faults = [{ type: 'ec2-stop', args: { duration: '30m' } }];
  const id = await sandbox.start({ id: 'stop', target: { app: 'orders', instance: 1 }, faults });
  await vi.waitFor(
    async () => {
      const { steps } = await sandbox.api('getRun', { id });
      expect(Object.values(steps[0].hosts)).toMatchObject([{ effects: [{ proven: true }] }]);
    },
    { timeout: 60_000, interval: 300 },
  );
  expect(await state()).not.toBe('running');

  expect(await cloudFormationAsks('Delete', cleanExit)).toMatchObject({ Status: 'SUCCESS' });
  expect(await state()).toBe('running');
  const s3 = new S3Client({ ...sandbox.aws(), forcePathStyle: true });
  const { Versions } = await s3.send(new ListObjectVersionsCommand({ Bucket: sandbox.outputs.AuditBucketName }));
  expect(Versions.map(({ Key }) => Key)).toContain(`runs/${id}/run.json`);
  expect(await sandbox.api('getRun', { id })).toMatchObject({ code: 'kill-switch', cleanup: 'confirmed' });
});
