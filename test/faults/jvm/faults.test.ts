import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, it } from 'vitest';
import { faultSuite } from '../../agent/support/fault-suite.ts';
import { pidOf } from '../../agent/support/observe.ts';
import { eventually, fault, useRig } from '../../agent/support/rig.ts';
import { standInPod } from '../../agent/support/stand-in-pod.ts';
import {
  call,
  canTestJvms,
  compile,
  getJdkHome,
  inShop,
  LATEST_JAVA,
  resultOf,
  startShop,
  underFault,
} from './support.ts';

describe.runIf(canTestJvms())('JVM faults', () => {
  const rig = useRig();
  let classes: string[];
  beforeAll(() => {
    classes = [compile('faults', ['Shop'])];
  });
  const arrange = (host) => startShop(host, classes);
  const price = { port: 8080, class: 'Shop', method: 'price' };

  faultSuite(rig, [
    {
      type: 'jvm-exception',
      args: { process: 'Shop', class: 'Shop$Stock', method: 'name', exception: 'java.io.EOFException', message: 'no' },
      arrange,
      observe: async (host) => (await resultOf(host, 'name')) === 'java.io.EOFException: no',
      measured: /^fired (once|\d+ times)$/,
    },
    {
      type: 'jvm-delay',
      args: { ...price, delay: '400ms' },
      arrange,
      observe: async (host) => (await call(host, 'price')).ms >= 400,
      measured: /^fired .*, a delay of [4-9]\d\dms on average$/,
    },
    {
      type: 'jvm-return',
      args: { ...price, value: -1 },
      arrange,
      observe: async (host) => (await resultOf(host, 'price')) === '-1',
      measured: /^fired (once|\d+ times)$/,
    },
    {
      type: 'jvm-heap-fill',
      args: { port: 8080, percent: '80%' },
      arrange,
      observe: async (host) => Number(await resultOf(host, 'heap')) > 90,
      measured: /^(79|8\d)% of the heap in use/,
    },
    {
      type: 'jvm-gc',
      args: { port: 8080, interval: '50ms' },
      arrange,
      async observe(host) {
        const before = await resultOf(host, 'collections');
        await sleep(300);
        return (await resultOf(host, 'collections')) !== before;
      },
      measured: /^collected \d+ times, for \d+ms on average$/,
    },
  ]);

  it('changes a method in a container, and puts it back', async () => {
    const java = `${getJdkHome(LATEST_JAVA)}/bin/java`;
    const argv = [java, '-Xmx128m', '-XX:TieredStopAtLevel=1', '-cp', ...classes, 'Shop'];
    const { scope } = await standInPod(rig.host, 'pod', { network: '', argv });
    const costs = (cents) => eventually(async () => expect(await resultOf(rig.host, 'price')).toBe(cents));
    await costs('42');
    const step = rig.stepIn([scope], inShop('jvm-return', { ...price, value: -1 }));
    await step.launch();
    await costs('-1');
    await step.report('injected', scope);
    step.stop();
    expect(await step.report('ended', scope)).toMatchObject({ left: [] });
    await costs('42');
  });

  it('faults one JVM again and again, opens no port, and leaves its output alone', async () => {
    const { host } = rig;
    await startShop(host, classes, { options: ['-XX:+EnableDynamicAgentLoading'] });
    const listening = () => host.sh('ss -Hltun');
    const before = await listening();
    await underFault(rig, 'jvm-return', { ...price, value: 0, percent: '50%', count: 2 }, async () => {
      const results = [];
      for (let left = 6; left > 0; left--) results.push(await resultOf(host, 'price'));
      expect(results).toEqual(['0', '42', '0', '42', '42', '42']);
      expect(await listening()).toBe(before);
    });
    const message = '");\nENDRULE\nRULE x \\u0041 ${y} 库存';
    await underFault(rig, 'jvm-exception', { ...price, message }, async () => {
      expect(await resultOf(host, 'price')).toBe(`java.lang.RuntimeException: ${message}`);
    });
    await underFault(rig, 'jvm-return', { class: 'Shop$Late', method: 'isOpen', value: false }, async () => {
      // A class that loads during the fault, and then the same class in a second loader.
      for (const action of ['late', 'late-twin', 'late']) {
        await eventually(async () => expect(await resultOf(host, action)).toBe('false'));
      }
    });
    expect(await resultOf(host, 'late-twin')).toBe('true');
    expect([await resultOf(host, 'price'), await resultOf(host, 'late')]).toEqual(['42', 'true']);
    expect(await host.sh('grep -v "Sharing is only supported" /var/log/shop; ls /tmp | grep squall; :')).toBe('');
  });

  it('returns a value of each kind of type', async () => {
    await arrange(rig.host);
    for (const [owner, method, value, original] of [
      ['Shop$Types', 'getLong', '9007199254740993', '1'],
      ['Shop$Types', 'getDouble', '2.5', '1.0'],
      ['Shop$Types', 'getFloat', '0.25', '1.0'],
      ['Shop$Types', 'getChar', 'z', 'a'],
      ['Shop$Types', 'getEnum', 'BLOCKED', 'NEW'],
      ['Shop$Types', 'addOrder', undefined, '[tea]'],
      ['Shop$Labeled', 'getLabel', 'null', 'plain'],
    ]) {
      await underFault(rig, 'jvm-return', { class: owner, method, value }, async () => {
        expect(await resultOf(rig.host, method)).toBe(value ?? '[]');
      });
      expect(await resultOf(rig.host, method)).toBe(original);
    }
  });

  it('applies two faults to one class, and removes both', async () => {
    const { host } = rig;
    await arrange(host);
    const faults = [
      fault('jvm-return', { port: 8080, class: 'Shop$Types', method: 'getChar', value: 'z' }),
      fault('jvm-return', { port: 8080, class: 'Shop$Types', method: 'getLong', value: 7 }),
    ];
    const waitForResults = (expected: string[]) =>
      eventually(async () =>
        expect([await resultOf(host, 'getChar'), await resultOf(host, 'getLong')]).toEqual(expected),
      );
    const step = rig.step({ faults });
    await step.launch();
    await waitForResults(['z', '7']);
    step.stop('aborted', true);
    expect(await step.report('recovered')).toMatchObject({ recovered: true });
    await waitForResults(['a', '1']);
  });

  it('counts the calls that another fault on the same method ends first', async () => {
    const { host } = rig;
    await arrange(host);
    const method = { port: 8080, class: 'Shop$Types', method: 'getLong' };
    const step = rig.step({ faults: [7, 8].map((value) => fault('jvm-return', { ...method, value }, 5000)) });
    await step.launch();
    await eventually(async () => expect(await resultOf(host, 'getLong')).toBe('8'));
    for (let index = 0; index < 5; index++) await resultOf(host, 'getLong');
    const [first, second] = (await step.report('ended')).effects.map(({ exposure }) => exposure);
    expect(second.affected).toBe(second.eligible);
    expect(first.remedy).toContain('same method');
    expect(first.eligible).toBeGreaterThan(first.affected);
  });

  it('leaves a class unchanged when its loader cannot load the agent', async () => {
    await arrange(rig.host);
    expect(await resultOf(rig.host, 'late-isolated')).toBe('true');
    const step = rig.step(inShop('jvm-return', { class: 'Shop$Late', method: 'isOpen', value: false }));
    await step.launch();
    const { effects } = await step.report('ended');
    expect(effects).toMatchObject([{ proven: false, measured: expect.stringContaining('delegate squall.*') }]);
    expect(await resultOf(rig.host, 'late-isolated')).toBe('true');
  });

  it('proves nothing for a rule that cannot fire, and says why', async () => {
    await arrange(rig.host);
    for (const [type, args, why] of [
      ['jvm-exception', { ...price, exception: 'java.io.IOException' }, 'does not declare java.io.IOException'],
      ['jvm-exception', { ...price, exception: 'no.Such' }, 'has no class no.Such'],
      ['jvm-return', { ...price, value: 'cheap' }, 'Shop.price returns int'],
      ['jvm-delay', { ...price, method: 'cost', delay: '1s' }, 'have no code for cost'],
      ['jvm-heap-fill', { size: '1GiB' }, 'cannot fit'],
    ] as const) {
      const step = rig.step(inShop(type, args, 1000));
      await step.launch();
      const { effects, left } = await step.report('ended');
      expect(effects).toMatchObject([{ proven: false, measured: expect.stringContaining(why) }]);
      expect([left, await resultOf(rig.host, 'price')]).toEqual([[], '42']);
    }
  });

  it('frees waiting calls at its own deadline, with no agent or watchdog left to undo it', async () => {
    const { host } = rig;
    await arrange(host);
    const step = await rig.inject(inShop('jvm-delay', { ...price, delay: '1h' }, 4000));
    const pids = `${await pidOf(host, 'watchdog')} ${await pidOf(host, 'agent')}`;
    await host.sh(`kill -STOP ${pids}; kill -KILL ${pids}`);
    const { ms, result } = await call(host, 'price');
    expect([ms > 1000, result]).toEqual([true, '42']);
    await host.sh('test -e /tmp/squall-*/flag');
    expect(await step.revert()).toMatchObject({ state: 'clean' });
  });

  it('gives an exhausted heap back, and says so when the heap stays high (row 39)', async () => {
    const { host } = rig;
    await arrange(host);
    expect(await resultOf(host, 'allocator')).toBe('true');
    await underFault(rig, 'jvm-heap-fill', { percent: '100%' }, async () => {
      expect(await resultOf(host, 'leak')).toBe('java.lang.OutOfMemoryError: Java heap space');
    });
    // The fill itself failed no allocation in a thread that needs little memory.
    expect(await resultOf(host, 'allocator')).toBe('true');
    expect(Number(await resultOf(host, 'heap'))).toBeLessThan(25);

    const step = await rig.inject({ ...inShop('jvm-heap-fill', { size: '20MiB' }), recoverWithinMs: 1500 });
    expect(await resultOf(host, 'leak')).toBe('true');
    step.stop('aborted', true);
    expect(await step.report('recovered')).toMatchObject({
      recovered: false,
      detail: expect.stringMatching(/the heap has not returned.*restart/),
    });
  });
});
