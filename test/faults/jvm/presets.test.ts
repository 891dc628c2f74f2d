import { beforeAll, describe, expect, it } from 'vitest';
import { useRig } from '../../agent/support/rig.ts';
import { downloadJars, JAVA_8_LIBRARIES, JEDIS_3, LATEST_LIBRARIES } from './libraries.ts';
import { call, canTestJvms, compile, LATEST_JAVA, resultOf, startShop, underFault } from './support.ts';

const PLATFORMS = [
  { version: 8, libraries: JAVA_8_LIBRARIES },
  { version: LATEST_JAVA, libraries: LATEST_LIBRARIES },
];
const isRunnable = canTestJvms(PLATFORMS.map(({ version }) => version));

describe.runIf(isRunnable).each(PLATFORMS)('JVM presets, on Java $version', ({ version, libraries }) => {
  const rig = useRig();
  let classPath: string[];
  beforeAll(async () => {
    const jars = await downloadJars(libraries);
    classPath = [compile('presets', ['Shop', 'Libraries'], version, jars), ...jars];
  });

  /** `hit` must fail in this way under the fault, and `spared` must not; afterwards all are as before. */
  async function throwsOnly(args: object, hit: string[], failure: RegExp, spared: string[]) {
    const results = async (actions: string[]) => {
      const all = [];
      for (const action of actions) all.push(await resultOf(rig.host, action));
      return all;
    };
    const [hitBefore, sparedBefore] = [await results(hit), await results(spared)];
    expect([...hitBefore, ...sparedBefore].join()).not.toMatch(/Exception|Error|500/);
    await underFault(rig, 'jvm-exception', args, async () => {
      expect(await results(hit)).toEqual(hit.map(() => expect.stringMatching(failure)));
      expect(await results(spared)).toEqual(sparedBefore);
    });
    expect(await results(hit)).toEqual(hitBefore);
  }

  const jedis = () =>
    throwsOnly({ preset: 'jedis', command: 'get', key: 'cart:*' }, ['get-cart'], /JedisConnectionException: Injected/, [
      'get-user',
      'set-cart',
    ]);

  it('hits only the chosen calls of JDBC, a servlet, Jedis and Dubbo', async () => {
    await startShop(rig.host, classPath, { version, main: ['-Duser.home=/tmp', 'Libraries'] });
    await throwsOnly(
      { program: 'java', single: true, preset: 'jdbc', driver: 'org.h2', statement: 'SELECT', table: 'Orders' },
      ['select-prepared', 'select-with'],
      /^java.sql.SQLException: Injected/,
      ['select-other', 'insert'],
    );
    await throwsOnly({ preset: 'jdbc', driver: 'com.mysql' }, [], /Injected/, ['insert']);
    await throwsOnly({ class: 'Shop$Stock', method: 'name', subtypes: false }, [], /Injected/, ['name']);
    await throwsOnly({ preset: 'servlet', path: '/orders/*', 'http-method': 'get' }, ['web-order'], /^500$/, [
      'web-health',
    ]);
    await jedis();
    for (const side of ['consumer', 'provider']) {
      const args = { preset: 'dubbo', service: 'Libraries$Greeter', version: '1.0.0', method: 'greet', side };
      await throwsOnly(args, ['greet-1.0.0'], /RpcException.*Injected/, ['greet-2.0.0']);
    }
    // A statement passes through the pool's wrapper and the driver, and must use up one hit only.
    await underFault(rig, 'jvm-delay', { preset: 'jdbc', delay: '300ms', count: 2 }, async () => {
      expect((await call(rig.host, 'insert')).ms).toBeGreaterThanOrEqual(300);
      expect((await call(rig.host, 'insert')).ms).toBeGreaterThanOrEqual(300);
    });
  });

  it('knows the older interface of Jedis 3', async () => {
    const [classes, , ...others] = classPath;
    const [older] = await downloadJars(JEDIS_3);
    await startShop(rig.host, [classes, older, ...others], { version, main: ['Libraries', 'jedis-only'] });
    await jedis();
  });
});
