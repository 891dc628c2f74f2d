import { jvmCpu, jvmHeap, jvmProcess } from '../common.ts';
import { type Draft, type Effect, effect, timeText, type Written } from '../draft.ts';
import type { Fields } from '../fields.ts';

/** Chaos Mesh pastes these into a Byteman rule. Only literals are taken, so that no code comes along. */
function readException(spec: Fields): Written {
  const [, exception, message] = /^([\w.$]+)(?:\((?:"([^"\\]*)")?\))?$/.exec(spec.need('exception').trim()) ?? [];
  if (!exception)
    spec.reject('exception', 'must be a class with at most a message, such as java.io.IOException("BOOM")');
  return { exception, message: message || undefined };
}

function readValue(spec: Fields): string {
  const key = spec.has('value') ? 'value' : 'returnValue';
  const [, text, literal] = /^(?:"([^"\\]*)"|(-?\d+(?:\.\d+)?|true|false|null))$/.exec(spec.need(key).trim()) ?? [];
  if (text === 'null') spec.reject(key, "Squall would return Java's null, not this text");
  return (
    text ??
    literal ??
    spec.reject(key, 'must be a number, true, false, null or text in double quotes, not an expression')
  );
}

function mysql(spec: Fields, process: Written): Effect {
  spec.forbid('database', 'Squall tells statements apart by kind and table, not by database');
  const driver = spec.choose('mysqlConnectorVersion', { 5: 'com.mysql.jdbc', 8: 'com.mysql.cj' }, undefined, 'invalid');
  const calls = { ...process, preset: 'jdbc', driver, statement: spec.text('sqlType'), table: spec.text('table') };
  if (spec.has('exception')) return effect('jvm-exception', { ...calls, message: spec.text('exception') });
  return effect('jvm-delay', { ...calls, delay: timeText(spec.needNumber('latency')) });
}

export const JVM_ACTIONS = ['latency', 'exception', 'return', 'gc', 'stress', 'mysql'] as const;
export type JvmAction = (typeof JVM_ACTIONS)[number];

export function jvmActions(spec: Fields, draft: Draft): Record<JvmAction, () => Effect> {
  const process = (): Written => {
    // The name of the Byteman rule, and the port of its agent.
    spec.skip('name', 'port');
    return jvmProcess(spec, draft);
  };
  const method = (): Written => ({
    ...process(),
    class: spec.need('class'),
    subtypes: false,
    method: spec.need('method'),
  });
  return {
    latency: () => effect('jvm-delay', { ...method(), delay: timeText(spec.needNumber('latency')) }),
    exception: () => effect('jvm-exception', { ...method(), ...readException(spec) }),
    return: () => effect('jvm-return', { ...method(), value: readValue(spec) }),
    gc: () => effect('jvm-gc', { ...process(), count: 1 }),
    mysql: () => mysql(spec, process()),
    stress: () => {
      const jvm = process();
      const cores = spec.number('cpuCount') || spec.number('cpu-count');
      if (cores) return jvmCpu(cores, draft);
      return spec.chooseFault(spec.has('mem-type') ? 'mem-type' : 'memType', { heap: () => jvmHeap(jvm, draft) })();
    },
  };
}
