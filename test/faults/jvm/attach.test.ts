import { beforeAll, describe, expect, it } from 'vitest';
import { idler, nodeOn } from '../../agent/support/observe.ts';
import { useRig } from '../../agent/support/rig.ts';
import { AS_NOBODY, canTestJvms, compile, inShop, LATEST_JAVA, resultOf, startShop, underFault } from './support.ts';

describe.runIf(canTestJvms([8, LATEST_JAVA]))('attaching to a JVM (row 38)', () => {
  const rig = useRig();
  let classes: string[];
  beforeAll(() => {
    classes = [compile('attach', ['Shop'], 8)];
  });
  const free = { class: 'Shop', method: 'price', value: 0 };

  async function worksAndRecovers() {
    await underFault(rig, 'jvm-return', free, async () => expect(await resultOf(rig.host, 'price')).toBe('0'));
    expect(await resultOf(rig.host, 'price')).toBe('42');
  }

  async function refusal(args: object = free, type = 'jvm-return') {
    const step = rig.step(inShop(type, args));
    await step.launch();
    return step.report('refused');
  }

  it('works without jdk.attach, in mount and pid namespaces of its own', async () => {
    const contain = 'mount -t tmpfs private /tmp && exec "$@"';
    const before = ['unshare', '--mount', '--pid', '--fork', '--mount-proc', 'sh', '-c', contain, 'sh', ...AS_NOBODY];
    const options = ['--limit-modules', 'java.instrument,java.management,jdk.httpserver'];
    await startShop(rig.host, classes, { before, options });
    await worksAndRecovers();
    expect(await rig.host.sh('ls -A /tmp')).not.toContain('squall');
  });

  it.each([
    ['attaching is disabled', ['-XX:+DisableAttachMechanism'], ':', /started with -XX:\+DisableAttachMechanism/],
    ['agents are disabled', ['-XX:-EnableDynamicAgentLoading'], ':', /started with -XX:-EnableDynamicAgentLoading/],
    ['its /tmp is read-only', [], 'mount -t tmpfs -o ro readonly /tmp', /has a read-only \/tmp/],
    ['the signal would kill it', ['-Xrs'], 'rm /tmp/.java_pid*', /would kill it/],
  ])('refuses when %s, and leaves the application alone', async (_, options, script, reason) => {
    await startShop(rig.host, classes, { options });
    await rig.host.sh(script);
    expect(await refusal()).toMatchObject({ code: 'unsupported', reason: expect.stringMatching(reason) });
    expect([await resultOf(rig.host, 'price'), await rig.host.sh('cat /var/log/shop')]).toEqual(['42', '']);
  });

  it('refuses an option that is only in an argument file', async () => {
    await rig.host.sh('echo -XX:-EnableDynamicAgentLoading >/run/jvm.options && chmod a+r /run/jvm.options');
    await startShop(rig.host, classes, { options: ['@/run/jvm.options'] });
    expect(await refusal()).toMatchObject({ reason: expect.stringContaining('-XX:-EnableDynamicAgentLoading') });
  });

  it('attaches when a later option enables it again', async () => {
    await startShop(rig.host, classes, { options: ['-XX:+DisableAttachMechanism', '-XX:-DisableAttachMechanism'] });
    await worksAndRecovers();
  });

  it('refuses only the faults that collect, on Java 8 with explicit collections disabled', async () => {
    await startShop(rig.host, classes, { version: 8, options: ['-XX:+DisableExplicitGC'] });
    const expected = { code: 'unsupported', reason: expect.stringContaining('-XX:+DisableExplicitGC') };
    expect(await refusal({}, 'jvm-gc')).toMatchObject(expected);
    expect(await refusal({ size: '20MiB' }, 'jvm-heap-fill')).toMatchObject(expected);
    await worksAndRecovers();
  });

  it('refuses a JVM whose performance counters report Java 7', async () => {
    const pid = await startShop(rig.host, classes, { version: 8 });
    // Java 8 stands in for it. The JVM maps this file, so the edit changes its counters.
    const edit = `const file = fs.globSync('/tmp/hsperfdata_*/${pid}')[0];
      const text = fs.readFileSync(file, 'latin1');
      fs.writeSync(fs.openSync(file, 'r+'), '1.7', text.indexOf('1.8', text.indexOf('java.property.java.version')));`;
    expect(await rig.host.exec([nodeOn(rig.host), '-e', edit])).toMatchObject({ code: 0 });
    expect(await refusal()).toMatchObject({ code: 'unsupported', reason: expect.stringContaining('is Java 7') });
  });

  it('collects on a later Java with explicit collections disabled', async () => {
    await startShop(rig.host, classes, { options: ['-XX:+DisableExplicitGC'] });
    await underFault(rig, 'jvm-gc', {}, async () => expect(await resultOf(rig.host, 'collections')).not.toBe('0'));
  });

  it('refuses a process that is no JVM', async () => {
    await idler(rig.host, 'java');
    const match = { ...free, port: undefined, process: 'java' };
    expect(await refusal(match)).toMatchObject({ code: 'no-match', reason: expect.stringContaining('is a JVM') });
  });
});
