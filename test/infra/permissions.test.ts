import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, test } from 'vitest';
import { SquallStack } from '../../infra/index.ts';
import { routes } from '../../shared/api/routes.ts';
import { FUNCTIONS } from '../../shared/stack/functions.ts';
import { NAG_EXCEPTIONS } from './nag-exceptions.ts';
import { appWith, synthesise } from './synthesise.ts';

const stack = synthesise();

const names = Object.keys(FUNCTIONS);
const statementsOf = (name) =>
  stack
    .all('IAM::Policy')
    .filter(({ Roles }) => Roles.includes(stack.lambda(name).Role))
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
const granting = (statements, action) => statements.filter(({ Action }) => [Action].flat().includes(action));
const resources = (statements, action) => granting(statements, action).flatMap(({ Resource }) => Resource);
const whoMay = (action, part) =>
  names.filter((name) => resources(statementsOf(name), action).some((arn) => arn.includes(part)));

test('every action is named, and no role has a managed policy besides', () => {
  const actions = names.flatMap(statementsOf).flatMap(({ Action }) => Action);
  expect(actions).toContain('dynamodb:Query');
  expect(actions.filter((action) => /\*|Scan/.test(action))).toEqual([]);
  expect(stack.all('IAM::Role').flatMap((role) => role.ManagedPolicyArns ?? role.Policies ?? [])).toEqual([]);
});

test('only reads that take no resource are allowed on all', () => {
  const open = names.flatMap(statementsOf).filter(({ Resource }) => [Resource].flat().includes('*'));
  expect([...new Set(open.flatMap(({ Action }) => Action))].sort()).toEqual([
    'cloudwatch:DescribeAlarms',
    'cloudwatch:GetMetricData',
    'ec2:DescribeInstanceTypes',
    'ec2:DescribeInstances',
    'ec2:DescribeVolumes',
    'ssm:DescribeInstanceInformation',
    'ssm:ListCommandInvocations',
  ]);
});

describe('Run Command', () => {
  const mayRevert = ['api', 'settle', 'kill', 'sweeper'];
  test.each([
    ['hold', 'Inject', ['inject', 'pods']],
    ['observe', 'Observe', ['inject', 'pods', 'observe']],
    ...mayRevert.map((name) => [name, 'Revert', undefined]),
  ])('%s may send only the %s document, to instances tagged %j', (name, document, tags) => {
    const grants = granting(statementsOf(name), 'ssm:SendCommand').flatMap(({ Resource, Condition }) =>
      [Resource].flat().map((arn) => [arn.split('>:').at(-1), Condition]),
    );
    const onlyRead = ['BootId', 'Inspect', 'Listeners'].map((id) => `document/${stack.one('SSM::Document', id).ref}`);
    expect(grants.filter(([resource]) => !onlyRead.includes(resource))).toEqual([
      [`document/${stack.one('SSM::Document', document).ref}`, undefined],
      ['instance/*', tags && { StringEquals: { 'ssm:resourceTag/squall': tags } }],
    ]);
  });

  test('A14: orchestrate may send only the Listeners document, to instances that can be stopped', () => {
    const { ref } = stack.one('SSM::Document', 'Listeners');
    expect(
      granting(statementsOf('orchestrate'), 'ssm:SendCommand').toSorted((a) => (a.Condition ? 1 : -1)),
    ).toMatchObject([
      { Resource: expect.stringContaining(`document/${ref}`) },
      { Condition: { StringEquals: { 'ssm:resourceTag/squall': ['inject'] } } },
    ]);
    expect(whoMay('ssm:SendCommand', ref).sort()).toEqual(['hold', 'orchestrate']);
  });

  test('no other function may send anything', () => {
    expect(whoMay('ssm:SendCommand', '').sort()).toEqual(['hold', 'observe', 'orchestrate', ...mayRevert].sort());
  });
});

test('only hold stops instances, and only those that opted in; whatever settles can start any', () => {
  for (const action of ['ec2:StopInstances', 'ec2:RebootInstances']) {
    expect(whoMay(action, '')).toEqual(['hold']);
    expect(granting(statementsOf('hold'), action).map(({ Condition }) => Condition)).toEqual([
      { StringEquals: { 'aws:ResourceTag/squall': 'inject' } },
    ]);
  }
  expect(whoMay('ec2:StartInstances', '')).toEqual(['api', 'settle', 'kill', 'sweeper']);
  expect(granting(statementsOf('kill'), 'ec2:StartInstances')[0].Condition).toBeUndefined();
  expect(whoMay('kms:CreateGrant', ':key/1234abcd')).toEqual(['api', 'settle', 'kill', 'sweeper']);
});

test('only settle and the sweeper write to the audit bucket', () => {
  expect(whoMay('s3:PutObject', stack.one('S3::Bucket', 'Audit').ref)).toEqual(['settle', 'sweeper']);
});

test("only notify reads secrets, and only its channels'", () => {
  expect(whoMay('ssm:GetParameter', '')).toEqual(['notify']);
  expect(resources(statementsOf('notify'), 'ssm:GetParameter')).toEqual([
    expect.stringMatching(/:parameter\/squall\/oncall$/),
  ]);
  expect(resources(statementsOf('notify'), 'sns:Publish')).toContain('arn:aws:sns:eu-west-1:111122223333:mail');
});

describe('the API', () => {
  test('every route demands IAM', () => {
    expect(stack.all('ApiGatewayV2::Route').map((route) => [route.RouteKey, route.AuthorizationType])).toEqual(
      Object.values(routes).map(({ method, path }) => [`${method} ${path}`, 'AWS_IAM']),
    );
  });

  test.each(['viewer', 'operator', 'approver'])('the %s policy opens its own routes and no others', (role) => {
    const { Statement } = stack.one('IAM::ManagedPolicy', role).PolicyDocument;
    // As in IAM, a star also matches slashes.
    const patterns = resources(Statement, 'execute-api:Invoke').map(
      (arn) => new RegExp(`^${arn.split('/$default/')[1].replaceAll('*', '.*')}$`),
    );
    const opened = Object.values(routes).filter(({ method, path }) =>
      patterns.some((pattern) => pattern.test(method + path.replace('{id}', 'x'))),
    );
    expect(opened).toEqual(Object.values(routes).filter((route) => [role, 'viewer'].includes(route.role)));
    expect(resources(Statement, 'lambda:InvokeFunction')).toEqual(
      role === 'operator' ? [stack.lambda('kill').ref] : [],
    );
  });
});

test('cdk-nag finds only what has a reason, and every reason is still needed', () => {
  const { app, props } = appWith();
  new SquallStack(app, 'Squall', props);
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  expect(() => app.synth()).toThrow();
  const { pluginReports } = JSON.parse(readFileSync(join(app.outdir, 'validation-report.json'), 'utf8'));
  const findings = pluginReports
    .flatMap(({ violations }) => violations)
    .flatMap(({ ruleName, violatingConstructs }) =>
      violatingConstructs.map(({ constructPath }) => `${ruleName} ${constructPath}`),
    );
  expect(findings.filter((finding) => !NAG_EXCEPTIONS.some(([pattern]) => pattern.test(finding)))).toEqual([]);
  expect(NAG_EXCEPTIONS.filter(([pattern]) => !findings.some((finding) => pattern.test(finding)))).toEqual([]);
});
