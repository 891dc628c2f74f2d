import { afterAll, expect, it } from 'vitest';
import { routes } from '../../shared/api/routes.ts';
import { apiClient } from '../../shared/aws/api-client.ts';
import { sourceOf } from '../support/governed.ts';
import { LIST_HOST_PIDS } from '../support/hosts.ts';
import { startSandbox } from '../support/sandbox.ts';

const policy = `preset: staging
page: oncall
channels: { oncall: { sns: "arn:aws:sns:us-east-1:000000000000:oncall" } }
`;
const sandbox = await startSandbox({ hosts: 1, policy });
afterAll(() => sandbox.stop());

const as = (role) => sandbox.apiAs({ role, session: `a-${role}` });
const names = Object.keys(routes);

/** The unknown field makes a call that gets through a 400, so that it changes nothing. */
const statusOf = (call, route) =>
  call(route, { id: 'absent', unknown: 1 }, { attempts: 1 }).then(
    () => 200,
    (error) => error.status,
  );

it('refuses every route without a signature, or with a wrong one', async () => {
  const { region, credentials } = sandbox.aws();
  const mistyped = apiClient(sandbox.outputs.ApiUrl, {
    region,
    credentials: { ...credentials, secretAccessKey: 'wrong' },
  });
  for (const route of names) {
    const { method, path } = routes[route];
    const unsigned = await fetch(sandbox.outputs.ApiUrl + path.replace('{id}', 'absent'), { method });
    expect([unsigned.status, await statusOf(mistyped, route)], route).toEqual([403, 403]);
  }
});

it.each(['viewer', 'operator', 'approver'])(
  "lets the %s policy call its own routes and a viewer's, and no other",
  async (role) => {
    for (const route of names) {
      const isAllowed = [role, 'viewer'].includes(routes[route].role);
      expect(await statusOf(as(role), route), route).toBe(isAllowed ? 400 : 403);
    }
  },
);

it('takes a template from apply to a sealed audit, and the agent listens on no port meanwhile', async () => {
  const id = 'weekly-drill';
  const [host] = sandbox.hosts;
  const listening = () =>
    host.sh(`sockets=$(for pid in $(${LIST_HOST_PIDS}); do ls -l /proc/$pid/fd; done 2>/dev/null)
      awk '$4 == "0A" { print $2, $10 }' /proc/net/tcp /proc/net/tcp6 2>/dev/null | while read -r address inode; do
        case $sockets in *"socket:[$inode]"*) echo "$address" ;; esac
      done | sort`);
  const source = sourceOf({
    id,
    schedule: { cron: '0 3 1 1 *' },
    faults: [{ type: 'noop', args: { duration: '6s' } }],
    observability: { guards: [{ http: `${sandbox.frontDoor}/health`, failures: 10 }] },
  });
  await as('operator')('apply', { source });
  expect((await sandbox.control('Schedules')).map(({ Name }) => Name)).toContain(id);

  const before = await listening();
  const run = await as('operator')('startRun', { templateId: id, requestId: 'first' });
  await expect
    .poll(async () => (await sandbox.api('status', {})).faulted, { timeout: 60_000, interval: 200 })
    .toHaveLength(1);
  expect([before.length > 0, await listening()]).toEqual([true, before]);
  expect(await sandbox.ended(run.id)).toMatchObject({ verdict: 'passed' });
  expect(await as('approver')('approve', { id })).toMatchObject({
    blockers: [],
    edited: { by: expect.stringMatching(/operator\/a-operator$/) },
    approval: { by: expect.stringMatching(/approver\/a-approver$/) },
  });

  await as('operator')('deleteTemplate', { id });
  expect((await sandbox.control('Schedules')).map(({ Name }) => Name)).not.toContain(id);
  await sandbox.control('Invoke', { name: 'sweep' });
  const { items } = await as('viewer')('listAudit', {});
  expect(await as('viewer')('verifyAudit', {})).toEqual({
    records: items.length,
    awaitingSeal: 0,
    problems: [],
    next: null,
  });
});

it('passes its self-check with the real agent', async () => {
  const { Name: name } = (await sandbox.control('Schedules')).find(({ Target }) =>
    Target.Input?.includes('self-check'),
  );
  await sandbox.control('FireSchedule', { name });
  const latest = async () => (await sandbox.api('selfCheck', {})).latest;
  await expect
    .poll(latest, { timeout: 60_000, interval: 300 })
    .toMatchObject({ hostId: sandbox.hosts[0].id, problems: [] });
});
