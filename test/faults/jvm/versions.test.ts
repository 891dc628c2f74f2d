import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { packagePath } from '../../../shared/package-path.ts';
import { useRig } from '../../agent/support/rig.ts';
import { canTestJvms, compile, LATEST_JAVA, resultOf, startShop, underFault } from './support.ts';

const VERSIONS = [8, 11, 17, 21, LATEST_JAVA];

describe.runIf(canTestJvms(VERSIONS))('JVM faults, with the runtime and the class files of one version', () => {
  const rig = useRig();
  const getResult = (action: string): Promise<string> => resultOf(rig.host, action);

  it.each(VERSIONS)('work on Java %i, and log only what docs/jvm.md shows', async (version) => {
    await startShop(rig.host, [compile('versions', ['Shop'], version)], { version });

    await underFault(rig, 'jvm-return', { class: 'Shop', method: 'price', value: 0, count: 1 }, async () => {
      expect([await getResult('price'), await getResult('patched')]).toEqual(['0', 'true']);
    });
    expect([await getResult('price'), await getResult('patched')]).toEqual(['42', 'false']);

    // Two subtypes cannot be redefined: a lambda's class, and one whose static initializer has failed.
    expect(await getResult('name-broken')).toContain('ExceptionInInitializerError');
    await underFault(rig, 'jvm-exception', { class: 'Shop$Stock', method: 'name', message: 'no' }, async () => {
      expect(await getResult('name')).toBe('java.lang.RuntimeException: no');
      expect(await getResult('name-lambda')).toBe('coffee');
    });
    expect(await getResult('name')).toBe('tea');

    expect(await getResult('cardinality')).toBe('0');
    await underFault(rig, 'jvm-return', { class: 'java.util.BitSet', method: 'cardinality', value: 3 }, async () => {
      expect(await getResult('cardinality')).toBe('3');
    });
    expect(await getResult('cardinality')).toBe('0');

    await underFault(rig, 'jvm-heap-fill', { size: '60MiB' }, async () => {
      expect(Number(await getResult('heap'))).toBeGreaterThanOrEqual(60);
    });

    const log = await rig.host.sh('cat /var/log/shop');
    const logLines = log.replaceAll(/-\d+\/v\w+\.jar/g, '-<uid>/<version>.jar').match(/.+/g) ?? [];
    const documentedLines = readFileSync(packagePath('docs/jvm.md'), 'utf8').split('\n');
    expect(logLines.filter((line) => !documentedLines.includes(line))).toEqual([]);
    // One warning for each of the four faults.
    expect(logLines.filter((line) => line.includes('loaded dynamically'))).toHaveLength(version >= 21 ? 4 : 0);
  });
});
