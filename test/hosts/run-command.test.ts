import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startTestHosts, type TestHost, type TestHosts } from '../support/hosts.ts';
import { hasHostTools, SOON } from './observe.ts';

describe.runIf(hasHostTools()).each([undefined, 'processes'])('Run Command with isolation %s', (isolation) => {
  let all: TestHosts;
  let host: TestHost;
  const file = (name: string) => `${host.stateDir}/${name}`;
  const read = (name: string) => host.sh(`cat ${file(name)} || :`);
  const alive = async (name: string) => (await host.sh(`cat /proc/${await read(name)}/cmdline || :`)) !== '';

  beforeAll(async () => {
    all = await startTestHosts(1, { isolation });
    [host] = all.hosts;
  });
  afterAll(() => all?.stop());

  test('runs a file, with the instance id and no HOME', async () => {
    const result = await host.runScript('echo "${HOME-none} $AWS_SSM_INSTANCE_ID"; test -f "$0"');
    expect(result).toMatchObject({ status: 'Success', code: 0, stdout: `none ${host.id}\n`, stderr: '' });
  });

  test('goes on after a failed step, and cuts output', async () => {
    const { status, steps } = await all.client.runCommand(host.id, 'two-steps', [
      { name: 'first', script: 'echo oops >&2; exit 1' },
      { name: 'second', script: 'pwd; yes | head -c 100000', workingDirectory: '/usr' },
    ]);
    expect(status).toBe('Failed');
    expect(steps[0]).toMatchObject({ status: 'Failed', code: 1, stderr: 'oops\n' });
    expect(steps[1].status).toBe('Success');
    expect(steps[1].stdout).toMatch(/^\/usr\ny/);
    expect(steps[1].stdout).toHaveLength(24_000);
  });

  test('waits for a child that holds its output', async () => {
    expect((await host.runScript('(sleep 0.5; echo late) &')).stdout).toBe('late\n');
  });

  test('cancels by SIGKILL to the group: no trap runs, and only a new session survives', async () => {
    const script = `trap 'echo trapped' EXIT TERM
      setsid sleep 600 & echo $! >${file('detached')}
      sleep 600 & echo $! >${file('child')}; wait`;
    const steps = [
      { name: 'main', script },
      { name: 'finally', script: 'echo ran' },
    ];
    const outcome = all.client.runCommand(host.id, 'cancel-me', steps);
    await expect.poll(() => read('child'), SOON).not.toBe('');
    await host.cancel('cancel-me');
    expect(await outcome).toMatchObject({ status: 'Cancelled', steps: [{ code: 137, stdout: '' }, { code: -1 }] });
    expect([await alive('child'), await alive('detached')]).toEqual([false, true]);
  });

  test('times out, but never below five seconds', async () => {
    const [long, short] = await Promise.all([
      host.runScript('sleep 600', { timeoutSeconds: 5 }),
      host.runScript('sleep 2', { timeoutSeconds: 1 }),
    ]);
    expect([long.status, short.status]).toEqual(['TimedOut', 'Success']);
  });

  test('runs five at once and queues the rest', async () => {
    const script = `echo >>${file('started')}; until [ -e ${file('go')} ]; do sleep 0.1; done`;
    const five = Array.from({ length: 5 }, () => host.runScript(script));
    await expect.poll(() => host.sh(`cat ${file('started')} | wc -l`), SOON).toBe('5');
    const sixth = host.runScript(`test -e ${file('go')}`);
    const dropped = host.runScript('true', { commandId: 'dropped' });
    await host.sh('sleep 0.3');
    await host.cancel('dropped');
    expect(await dropped).toMatchObject({ status: 'Cancelled', code: -1 });
    await host.sh(`touch ${file('go')}`);
    await Promise.all(five);
    expect((await sixth).status).toBe('Success');
  });

  test('runs a command once however often it arrives', async () => {
    const send = () => host.runScript(`echo once >>${file('count')}`, { commandId: 'repeated' });
    await Promise.all([send(), send()]);
    await send();
    expect(await read('count')).toBe('once');
  });

  test('reboots on exit code 194 and runs the step again', async () => {
    await host.sh(`setsid sleep 600 >/dev/null 2>&1 & echo $! >${file('before')}`);
    const result = await host.runScript(
      `[ -e ${file('again')} ] || { touch ${file('again')}; exit 194; }; echo second`,
    );
    expect(result).toMatchObject({ status: 'Success', stdout: 'second\n' });
    expect(await alive('before')).toBe(false);
  });

  test('holds a command until a stopped host is back', async () => {
    await host.act('stop');
    const result = host.runScript('echo back');
    await host.act('start');
    expect((await result).stdout).toBe('back\n');
  });
});
