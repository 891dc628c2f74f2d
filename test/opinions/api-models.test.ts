import { describe, expect, test } from 'vitest';
import { modelProblems } from './api-models.ts';
import { hasTools } from './tools.ts';

const send = { DocumentName: 'Inject', InstanceIds: ['i-0123456789abcdef0'] };
const attributes = (Value) => ({ Message: 'm', MessageAttributes: { entry: [{ Name: 'run', Value }] } });

describe.runIf(hasTools())("the check against botocore's models", () => {
  test.each([
    ['ssm', 'SendCommand', { ...send, Comment: 'c'.repeat(101) }, /Comment: length 101/],
    ['ssm', 'SendCommand', { ...send, TimeoutSeconds: 29 }, /TimeoutSeconds: value 29/],
    ['ssm', 'SendCommand', { ...send, TimeoutSeconds: 30.5 }, /not whole/],
    ['ssm', 'SendCommand', { ...send, InstanceIds: ['i-1'] }, /InstanceIds\[\]: "i-1" is not/],
    ['ssm', 'SendCommand', { ...send, InstanceIds: Array(51).fill('i-01234567') }, /InstanceIds: length 51/],
    ['ssm', 'SendCommand', { ...send, Parameters: { seconds: [5] } }, /5 is not a string/],
    ['ssm', 'SendCommand', { ...send, ClientToken: 't' }, /ClientToken: there is no such member/],
    ['ssm', 'SendCommand', {}, /DocumentName: it is required/],
    ['ssm', 'SendCommands', send, /no such operation/],
    ['dynamodb', 'Query', { TableName: 'table', Limit: 0 }, /Limit: value 0/],
    ['ec2', 'DescribeVolumes', { Filter: [{ Name: 'size', Valeu: ['1'] }] }, /Filters\[\].Valeu/],
    ['sns', 'Publish', attributes({ StringValue: 'r' }), /run.DataType: it is required/],
    ['s3', 'PutObject', { Bucket: 'b', Key: 'k', 'x-amz-sdk-checksum-algorithm': 'SHA3' }, /ChecksumAlgorithm/],
  ])('finds what is wrong in %s %s, case %#', (service, action, input, problem) => {
    expect(modelProblems({ service, action, input })).toEqual([expect.stringMatching(problem)]);
  });
});
