import { SECOND } from '../../units/index.ts';
import { jvmCpu, jvmHeap, jvmProcess, wholeWords } from '../common.ts';
import { type Draft, effect, percentText, timeText, type Written } from '../draft.ts';
import type { Fields } from '../fields.ts';
import type { Actions } from './experiment.ts';

type Calls = (flags: Fields, draft: Draft) => Written;

const jvm = (flags: Fields, draft: Draft): Written => jvmProcess(flags, draft, 'process');

const limits: Calls = (flags, draft) => ({
  ...jvm(flags, draft),
  percent: percentText(flags.number('effect-percent')),
  count: flags.number('effect-count'),
});

function exact(flags: Fields, key: string): string | undefined {
  return flags.text(key)?.includes('*') ? flags.reject(key, 'Squall would read * as any text') : flags.text(key);
}

const method: Calls = (flags) => ({
  class: flags.need('classname'),
  subtypes: false,
  method: flags.need('methodname'),
});

const jdbc =
  (driver: string): Calls =>
  (flags) => ({
    preset: 'jdbc',
    driver,
    statement: flags.text('sqltype'),
    table: flags.text('table') ?? flags.text('select'),
  });

/** By ChaosBlade's target. Each can be delayed, or made to throw. */
const CALLS: Record<string, Calls> = {
  jvm: method,
  mysql: jdbc('com.mysql'),
  psql: jdbc('org.postgresql'),
  servlet: (flags) => ({ preset: 'servlet', path: exact(flags, 'requestpath'), 'http-method': flags.text('method') }),
  jedis: (flags) => ({ preset: 'jedis', command: flags.text('cmd'), key: exact(flags, 'key') }),
  dubbo: (flags) => {
    const sides = ['consumer', 'provider'].filter((side) => flags.flag(side));
    return {
      preset: 'dubbo',
      service: flags.text('service'),
      version: flags.text('version'),
      method: flags.text('methodname'),
      side: sides.length === 1 ? sides[0] : undefined,
    };
  },
};

function callActions(target: string, calls: Calls): Actions {
  return {
    [`${target} delay`]: (flags, draft) =>
      effect('jvm-delay', {
        ...limits(flags, draft),
        ...calls(flags, draft),
        delay: timeText(flags.needNumber('time')),
        jitter: timeText(flags.number('offset')),
      }),
    [`${target} throwcustomexception`]: (flags, draft) =>
      effect('jvm-exception', {
        ...limits(flags, draft),
        ...calls(flags, draft),
        exception: flags.need('exception'),
        message: flags.text('exception-message'),
      }),
  };
}

const nativeFunction: Calls = (flags, draft) => {
  const place = flags.need('breakLine');
  if (/(^|:)\d+$/.test(place))
    flags.reject(
      'breakLine',
      "Squall acts on every call of a function, not on those that reach a line; write the function's name",
    );
  draft.without(
    flags,
    ['fileLocateAndName', 'initParams', 'forkMode', 'libLoad'],
    'Squall acts on the running program and never starts it',
  );
  draft.change('A run that finds several such processes is refused, where ChaosBlade takes the first.');
  // Where ChaosBlade's own C++ agent listens.
  flags.skip('ip', 'port');
  return {
    process: wholeWords(flags.need('processName'), draft),
    single: true,
    function: place,
  };
};

export const CALL_ACTIONS: Actions = {
  ...Object.assign({}, ...Object.entries(CALLS).map(([target, calls]) => callActions(target, calls))),
  'jvm return': (flags, draft) =>
    effect('jvm-return', { ...limits(flags, draft), ...method(flags, draft), value: flags.need('value') }),
  'jvm cpufullload': (flags, draft) => {
    draft.without(flags, ['process', 'pid'], 'the load is made whether or not that JVM runs');
    return jvmCpu(flags.number('cpu-count'), draft);
  },
  'jvm outofmemoryerror': (flags, draft) => {
    flags.chooseFault('area', { HEAP: true });
    draft.without(flags, ['wild-mode', 'block', 'interval'], 'Squall sets the pace');
    return jvmHeap(jvm(flags, draft), draft);
  },
  'jvm full-gc': (flags, draft) =>
    effect('jvm-gc', {
      ...jvm(flags, draft),
      interval: timeText(flags.number('interval')),
      count: flags.number('effect-count') || undefined,
    }),
  'cplus delay': (flags, draft) =>
    effect('native-delay', {
      ...nativeFunction(flags, draft),
      delay: timeText(flags.needNumber('delayDuration') * SECOND),
    }),
  'cplus return': (flags, draft) =>
    effect('native-return', { ...nativeFunction(flags, draft), value: flags.need('returnValue') }),
};
