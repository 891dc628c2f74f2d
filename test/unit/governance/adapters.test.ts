import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { parseTriggerMessage } from '../../../events/trigger.ts';
import { changeCalendars } from '../../../shared/aws/calendars.ts';
import { scheduleName, schedulerSchedules } from '../../../shared/aws/scheduler.ts';
import { s3Vault } from '../../../shared/aws/vault.ts';

let server = createServer();
let requests = [];
let replies = [];

beforeEach(async () => {
  requests = [];
  server = createServer(async (request, response) => {
    requests.push({ method: request.method, url: request.url, headers: request.headers, body: await text(request) });
    const { status = 200, error, body = '{}' } = replies.shift();
    response.writeHead(status, error ? { 'x-amzn-errortype': error } : {}).end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${server.address().port}`);
});

afterEach(() => {
  vi.unstubAllEnvs();
  server.close().closeAllConnections();
});

const settings = { group: 'squall', queueArn: 'queue', roleArn: 'role', deadLetterArn: 'dead' };
const schedule = {
  templateId: 'slow-orders',
  expression: 'rate(2 hours)',
  timezone: 'UTC',
  startAt: 1_800_000_000_000,
};

it('replaces an existing schedule whole, with an input that reads back as a tick', async () => {
  replies = [{ status: 409, error: 'ConflictException' }, {}];
  await schedulerSchedules(settings).put(schedule);
  expect(requests.map(({ method }) => method)).toEqual(['POST', 'PUT']);
  const sent = JSON.parse(requests[1].body);
  expect(sent).toMatchObject({ State: 'ENABLED', StartDate: 1_800_000_000, FlexibleTimeWindow: { Mode: 'OFF' } });
  const fired = sent.Target.Input.replace('<aws.scheduler.scheduled-time>', '2027-01-05T09:00:00Z');
  expect(parseTriggerMessage(fired).tick).toMatchObject({ templateId: 'slow-orders', expression: 'rate(2 hours)' });
});

it('takes a schedule that is already gone as removed, but not one that it may not remove', async () => {
  replies = [
    { status: 404, error: 'ResourceNotFoundException' },
    { status: 403, error: 'AccessDeniedException' },
  ];
  await schedulerSchedules(settings).remove('a');
  await expect(schedulerSchedules(settings).remove('a')).rejects.toMatchObject({ name: 'AccessDeniedException' });
});

it('gives long ids distinct names that Scheduler accepts', () => {
  const names = ['a', 'b'].map((last) => scheduleName('x'.repeat(80) + last));
  expect(names[0]).toMatch(/^[\w.-]{64}$/);
  expect(names[0]).not.toBe(names[1]);
});

it('writes to the vault once, with a checksum, and lists every version on every page', async () => {
  const page = (versionId, more) =>
    `<ListVersionsResult><Version><Key>k</Key><VersionId>${versionId}</VersionId></Version>${more}</ListVersionsResult>`;
  replies = [
    { status: 412, body: '<Error><Code>PreconditionFailed</Code></Error>' },
    {
      body: page(
        '2',
        '<IsTruncated>true</IsTruncated><NextKeyMarker>k</NextKeyMarker><NextVersionIdMarker>2</NextVersionIdMarker>',
      ),
    },
    { body: page('1', '<DeleteMarker><Key>k</Key><VersionId>3</VersionId></DeleteMarker>') },
  ];
  const vault = s3Vault('audit');
  await vault.put('k', 'body');
  expect(requests[0].headers).toMatchObject({ 'if-none-match': '*', 'x-amz-checksum-sha256': expect.any(String) });
  expect((await vault.versions('k')).map(({ versionId }) => versionId)).toEqual(['2', '1']);
  expect(requests[2].url).toContain('version-id-marker=2');
});

it.each([
  [{ State: 'OPEN' }, true],
  [{ State: 'OPEN', NextTransitionTime: '2027-01-05T11:00:00Z' }, true],
  [{ State: 'OPEN', NextTransitionTime: '2027-01-05T09:30:00Z' }, false],
  [{ State: 'CLOSED' }, false],
])('takes a calendar that answers %j as open from nine to ten: %s', async (answer, expected) => {
  replies = [{ body: JSON.stringify(answer) }];
  expect(await changeCalendars().isOpen('freeze', Date.UTC(2027, 0, 5, 9), Date.UTC(2027, 0, 5, 10))).toBe(expected);
});

it("follows a calendar's transitions to find when it was closed", async () => {
  const at = (hour) => Date.UTC(2027, 0, 5, hour);
  const answer = (State, hour) => ({
    body: JSON.stringify({ State, NextTransitionTime: hour && new Date(at(hour)).toISOString() }),
  });
  replies = [answer('CLOSED', 2), answer('OPEN', 5), answer('CLOSED')];
  expect(await changeCalendars().closedSpans('freeze', at(1), at(9))).toEqual([
    { from: at(1), to: at(2) },
    { from: at(5) + 1000, to: at(9) },
  ]);
});
