import { describe, expect, it } from 'vitest';
import { sourceVersion } from '../../../scripts/compile-jvm-agent.ts';
import compiled from '../../../shared/faults/jvm/java/compiled.json' with { type: 'json' };
import { parse, whole } from '../template/support.ts';

const problems = (type, args) =>
  parse(whole(`faults: [{ type: ${type}, args: { process: java, duration: 1m, ${args} } }]`)).problems.map(
    ({ message }) => message,
  );

describe('the JVM faults', () => {
  it('ship a jar of the present Java source (run node scripts/compile-jvm-agent.ts)', () => {
    expect(compiled.version).toBe(sourceVersion);
  });

  it.each([
    ['jvm-exception', 'class: a.B$C, method: größe'],
    ['jvm-exception', 'preset: Dubbo, method: greet, version: 1.10'],
    ['jvm-return', 'class: a.B, method: c, value: null'],
    ['jvm-return', 'class: a.B, method: c, value: ""'],
  ])('accept %s with %s', (type, args) => {
    expect(problems(type, args)).toEqual([]);
  });

  it.each([
    ['jvm-exception', 'class: a.B', 'no calls are named'],
    ['jvm-exception', 'class: "a.B\\nDO x()", method: c', 'not in the expected form'],
    ['jvm-exception', 'class: a.B, method: "c()"', 'not in the expected form'],
    ['jvm-exception', 'class: java.lang.String, method: length', 'runs on this class'],
    ['jvm-exception', 'preset: jdbc, class: a.B', 'chooses its own classes'],
    ['jvm-exception', 'preset: jdbc, key: a', 'only the preset jedis'],
    ['jvm-exception', 'preset: servlet, method: GET', 'only the preset dubbo'],
    ['jvm-delay', 'class: a.B, method: c, table: t, delay: 1s', 'only the preset jdbc'],
    ['jvm-delay', 'preset: jdbc, delay: 1s, jitter: 2s', 'above the delay'],
    ['jvm-heap-fill', 'percent: 50%, size: 1GiB', 'exactly one amount'],
    ['jvm-gc', 'interval: 1ms', 'the least allowed is 50ms'],
  ])('refuse %s with %s', (type, args, message) => {
    expect(problems(type, args)).toEqual([expect.stringContaining(message)]);
  });
});
