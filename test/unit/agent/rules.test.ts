import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ClockWitness, provenDriftMs } from '../../../agent/clock-drift.ts';
import { isLinkLocal } from '../../../agent/probe.ts';
import { FailureWindow, ProbeCounter } from '../../../agent/probe-history.ts';
import { journalLine } from '../../../agent/scripts.ts';
import { Snapshot } from '../../../agent/snapshot.ts';
import { launchDocument, revertDocument } from '../../../shared/documents/documents.ts';
import { RUNTIME } from '../../../shared/documents/runtime.ts';
import { catalogue } from '../../../shared/faults/catalogue.ts';
import { commandMatches } from '../../../shared/faults/process/match.ts';
import { sh } from '../../../shared/faults/shell.ts';

const seed = 7;

describe('the journal', () => {
  it('keeps any text as one literal word, on one line', async () => {
    const unit = fc.constantFrom(...`'"\`$\\(){}[]*?;&|<>#~!= \t\n-a1é`, '$NL', '$(echo x)');
    const texts = await fc.sample(fc.string({ unit }), { seed, numRuns: 300 });
    const lines = texts.map((text) => journalLine(1, 0, { what: text, undo: sh`printf '%s\\0' ${text}`, gone: sh`:` }));
    expect(lines.every((line) => line.indexOf('\n') === line.length - 1)).toBe(true);
    const input = `NL='\n'; entry() { eval "$5"; }\n${lines.join('')}`;
    expect(execFileSync('sh', { input, encoding: 'utf8' }).split('\0').slice(0, -1)).toEqual(texts);
  });
});

describe('the documents', () => {
  const launch = launchDocument({ mode: 'inject', agentSha256: 'a'.repeat(64), runtimeSha256: RUNTIME.sha256 });
  const good = { plan: 'e30=', runId: `run-${'0'.repeat(16)}`, step: '1', force: 'true' };

  it.each([launch, revertDocument()])(
    'admit no shell text, and paste each parameter inside quotes (%#)',
    (document) => {
      const script = document.mainSteps[0].inputs.runCommand.join('\n');
      expect(script).not.toContain('$$');
      const pasted = [...script.matchAll(/='([^'\n]*)'| '([^'\n]*)' /g)].join();
      expect(new Set(script.match(/\{\{.*?\}\}/g))).toEqual(new Set(pasted.match(/\{\{.*?\}\}/g)));
      for (const [name, { allowedPattern }] of Object.entries(document.parameters)) {
        const [pattern, value] = [new RegExp(allowedPattern), good[name] ?? 'https://bucket.example/a?b=c&d=%2F'];
        expect(script).toContain(`{{ ${name} }}`);
        expect(value).toMatch(pattern);
        for (const bad of `'"\`$\\{}; \n`)
          expect([bad + value, value + bad].filter((one) => pattern.test(one))).toEqual([]);
      }
    },
  );
});

describe('clock drift', () => {
  it('never claims more than the true offset, and misses at most a second and the round trip', async () => {
    const ms = (max) => fc.integer({ min: 0, max });
    const offset = fc.integer({ min: -10_000, max: 10_000 });
    const property = fc.property(offset, ms(1e6), ms(500), ms(500), ms(8000), (ahead, at, out, back, age) => {
      const drift = provenDriftMs({
        sentAt: at - out + ahead,
        receivedAt: at + back + ahead,
        serverDate: at - (at % 1000),
        leaseWrittenAt: at - age,
      });
      expect(drift * ahead).toBeGreaterThanOrEqual(-0);
      expect(Math.abs(drift)).toBeLessThanOrEqual(Math.abs(ahead));
      expect(Math.abs(drift)).toBeGreaterThanOrEqual(Math.abs(ahead) - 1000 - out - back);
    });
    await fc.assert(property, { seed });
  });
});

describe('the clock over many reads', () => {
  function complaintAfter(reads, aheadMs, from, staleEvery = Infinity) {
    const witness = new ClockWitness();
    for (let read = 1; read <= reads; read++) {
      const at = from + read * 470;
      const serverDate = at - (at % 1000) - (read % staleEvery === 0 ? 2000 : 0);
      witness.add({ sentAt: at - 5 + aheadMs, receivedAt: at + 5 + aheadMs, serverDate, leaseWrittenAt: at - 900 });
      if (witness.complaint(3)) return witness.complaint(3);
    }
  }
  const from = fc.integer({ min: 1e6, max: 2e6 });

  it('shows a clock that is 600 ms ahead within 30 s', async () => {
    await fc.assert(
      fc.property(from, (at) => void expect(complaintAfter(63, 600, at)).toMatch(/ahead/)),
      { seed },
    );
  });

  it('never accuses a right clock, though some Date headers are stale', async () => {
    await fc.assert(
      fc.property(from, (at) => complaintAfter(500, 0, at, 7) === undefined),
      { seed },
    );
  });
});

describe('guards', () => {
  it('count only failures whose probes began one after another', () => {
    const window = new FailureWindow(3);
    const trips = [0, 2, 4, 3].map((sequenceNumber) => window.addFailure(sequenceNumber));
    expect(trips).toEqual([undefined, undefined, undefined, ' 3 times in a row']);
  });

  it.each([
    ['every third probe', 2, [0, 3, 6], ' 3 times in 7 probes'],
    ['three rare failures', 2, [0, 40, 80], undefined],
    ['two isolated failures', 2, [0, 3], undefined],
    ['a failover shorter than "failures" allows', 12, [0, 3, 6, 9], undefined],
  ])('judge intermittent failures: %s', (_, maxFailures, sequenceNumbers, expected) => {
    const window = new FailureWindow(maxFailures);
    expect(sequenceNumbers.map((sequenceNumber) => window.addFailure(sequenceNumber)).at(-1)).toBe(expected);
  });

  it('count the probes that ended during the fault, and the age of the oldest pending one', () => {
    const counter = new ProbeCounter();
    const probes = [
      [0, 5, false],
      [1000, 1010, false],
      [1250, 1600, false],
      [1500, 1510, true],
    ];
    for (const [index, [startedAt, endedAt, hasFailed]] of probes.entries()) {
      if (index === 1) counter.begin(900);
      counter.recordStart(index, startedAt);
      counter.recordEnd(index, endedAt, hasFailed);
    }
    counter.recordStart(4, 1750);
    const expected = {
      probeCount: 3,
      failedCount: 1,
      streakCount: 1,
      stalledCount: 1,
      maxDelayMs: 345,
      slowCount: 1,
      maxLatencyMs: 350,
      longestPendingMs: 250,
    };
    expect(counter.finish(2000)).toEqual({ ...expected, isLatencyRaised: false });
  });

  it('know link-local addresses', () => {
    const hosts = ['169.254.1.1', '::ffff:169.254.1.1', 'fe80::1', '10.0.0.1', 'orders.internal'];
    expect(hosts.map(isLinkLocal)).toEqual([true, true, true, false, false]);
  });
});

it('a snapshot reports our lines that came or went, ignores the rest, and does not pass when it cannot read', async () => {
  const snapshot = new Snapshot();
  const readings = [
    ['ours 1', 'theirs 1'],
    ['ours 2', 'theirs 2'],
  ];
  const read = async () => readings.shift() ?? Promise.reject(new Error('no tool'));
  await snapshot.take({ name: 'routes', read, ours: (line) => line.startsWith('ours') });
  expect(await snapshot.differences()).toEqual(['routes still has: ours 2', 'routes now lacks: ours 1']);
  expect(await snapshot.differences()).toEqual(['routes cannot be read: no tool']);
});

it.each([
  ['/usr/bin/java -jar orders.jar', 'java', true],
  ['/usr/bin/java -jar /opt/orders.jar', ' orders.jar ', true],
  ['/usr/bin/java -jar ordersXjar', 'orders.jar', false],
  ['worker --id 1', 'worker  --id 1', true],
  ['worker --id 10', 'worker --id 1', false],
  ['worker --v 1.5', '--v 1', false],
  ['shop-orders-canary', 'shop-orders', false],
  ['anything', '.*', false],
])('%s against "%s" is %s', (command, words, expected) => {
  expect(commandMatches(command, words)).toBe(expected);
});

it('the catalogue has each type once', () => {
  expect(new Set(catalogue.map(({ type }) => type)).size).toBe(catalogue.length);
});
