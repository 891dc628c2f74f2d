import type { Acting, ApiAction, ApiFault, Undoing } from '../faults/api.ts';
import { findFault } from '../faults/catalogue.ts';
import { type Measurement, Refusal } from '../faults/fault.ts';
import { mapAtOnce } from '../store/batches.ts';
import type { Target } from '../targets/target.ts';
import type { FaultUse } from '../template/template.ts';
import { attempt, errorText } from './attempt.ts';
import { isConfirmed, noteCleanup } from './evidence.ts';
import { updateStep } from './records.ts';
import type { HostEvidence, StepRecord } from './run.ts';

export interface ApiUse {
  fault: ApiFault;
  use: FaultUse;
}

/** A fault that goes through an API is always alone in its step. */
export function apiUseOf([use]: FaultUse[]): ApiUse | undefined {
  const fault = use && findFault(use.type);
  return use && fault?.via === 'api' ? { fault, use } : undefined;
}

export function actionOf({ api, effects }: HostEvidence): ApiAction<unknown> | undefined {
  if (api?.calledAt === undefined) return undefined;
  return {
    memo: api.memo,
    calledAt: api.calledAt,
    proven: effects?.[0]?.proven ?? false,
    answered: api.answered ?? false,
  };
}

/** A proven effect is never replaced by an unproven one. */
function recordMeasurement(host: HostEvidence, faultType: string, measurement: Measurement): void {
  if (!measurement.proven && host.effects?.[0]?.proven) return;
  host.effects = [{ fault: faultType, asked: host.api?.asked ?? '', ...measurement }];
}

/** Does for each target what the agent does on a host, one phase a call, and leaves the same evidence. */
export async function advanceApiStep(
  s: Acting,
  runId: string,
  step: StepRecord,
  { fault, use }: ApiUse,
  targets: Target[],
): Promise<StepRecord> {
  const args = fault.args.parse(use.args);
  const note = (id: string, change: (host: HostEvidence, stored: StepRecord) => void): Promise<StepRecord> =>
    updateStep(s, runId, step.index, (stored) => {
      const host = stored.hosts[id];
      if (host && stored.stoppedAt === undefined) change(host, stored);
    });

  async function setUp(target: Target): Promise<unknown> {
    try {
      const { asked, memo } = await fault.setup(s, target, args);
      return note(target.id, (host) => {
        host.ready = true;
        host.api ??= { type: fault.type, asked, memo, durationMs: use.durationMs };
      });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return note(target.id, (host) => Object.assign(host, { refused: { code: error.code, reason: error.message } }));
    }
  }

  // The intent is stored first, and only whoever stored it makes the call. Nothing stores one after the step is stopped.
  async function inject(target: Target): Promise<unknown> {
    const [caller, calledAt] = [s.random.id(), s.clock.now()];
    const stored = await note(
      target.id,
      ({ api }) => api && api.calledAt === undefined && Object.assign(api, { caller, calledAt }),
    );
    const api = stored.hosts[target.id]?.api;
    if (api?.caller !== caller || s.clock.now() - calledAt > CALL_WITHIN_MS) return undefined;
    try {
      await fault.inject(s, target, args, api.memo);
    } catch (error) {
      if (error instanceof Refusal) return declined(target, error);
      const ended = { cause: 'error', detail: errorText(error), exposureMs: 0, at: s.clock.now() } as const;
      return note(target.id, (host) => Object.assign(host, { ended }));
    }
    return updateStep(s, runId, step.index, ({ hosts }) => {
      const called = hosts[target.id]?.api;
      if (called) called.answered = true;
    });
  }

  // Stored even after a stop, since it spares the undo its wait for a call that will never land.
  function declined({ id }: Target, { code, message }: Refusal): Promise<unknown> {
    return updateStep(s, runId, step.index, ({ hosts: { [id]: host } }) => {
      if (!host || isConfirmed(host)) return;
      Object.assign(host, { refused: { code, reason: message }, injectedAt: undefined, effects: undefined });
      noteCleanup(host, { state: 'untouched', by: 'api', at: s.clock.now(), left: [] });
    });
  }

  async function press(action: ApiAction<unknown>): Promise<void> {
    const calls = (await fault.press?.(s, args, action)) ?? [];
    const askedAt = s.clock.now();
    if (calls.length === 0 || (await updateStep(s, runId, step.index)).stoppedAt !== undefined) return;
    await mapAtOnce(calls, async (call) => s.clock.now() - askedAt <= CALL_WITHIN_MS && call());
  }

  async function verify(target: Target, action: ApiAction<unknown>): Promise<unknown> {
    await press(action);
    const { vanished, ...measurement } = await fault.verify(s, target, action);
    return note(target.id, (host) => {
      if (host.refused) return;
      host.injectedAt ??= action.calledAt;
      recordMeasurement(host, fault.type, measurement);
      const at = s.clock.now();
      if (vanished) host.ended ??= { cause: 'vanished', detail: vanished, exposureMs: at - action.calledAt, at };
    });
  }

  await mapAtOnce(targets, async (target) => {
    const host = step.hosts[target.id];
    if (!host || host.refused || host.ended) return undefined;
    if (!host.ready) return setUp(target);
    const action = actionOf(host);
    if (action) return verify(target, action);
    return step.liveAt === undefined ? undefined : inject(target);
  });
  return updateStep(s, runId, step.index);
}

/** A caller that stalled for longer than this drops its call, which could otherwise land after the undo. */
const CALL_WITHIN_MS = 5000;

/** One round of undoing every target of the step that was, or may have been, changed through an API. */
export async function undoApiTargets(s: Undoing, runId: string, step: StepRecord): Promise<StepRecord> {
  const pending = Object.entries(step.hosts).filter(([, host]) => host.api && !isConfirmed(host));
  if (pending.length === 0) return step;
  const changes = new Map<string, (host: HostEvidence) => void>();
  await mapAtOnce(pending, ([id, known]) =>
    attempt(s, `undo the fault on ${id}`, async () => {
      const [fault, action] = [findFault(known.api?.type ?? ''), actionOf(known)];
      if (!action)
        return changes.set(id, (host) =>
          noteCleanup(host, { state: 'untouched', by: 'api', at: s.clock.now(), left: [] }),
        );
      if (fault?.via !== 'api') throw new Error(`There is no API fault ${known.api?.type}`);
      const undo = await fault.undo(s, id, action);
      return changes.set(id, (host) => {
        const at = s.clock.now();
        noteCleanup(host, { state: undo.state, by: 'api', at, left: undo.state === 'dirty' ? [undo.left] : [] });
        if (host.refused) return;
        if (undo.proof && !host.recovery) recordMeasurement(host, fault.type, undo.proof);
        if (undo.state === 'dirty') return;
        const exposureMs = (step.stoppedAt ?? at) - action.calledAt;
        host.injectedAt ??= action.calledAt;
        host.ended ??= {
          cause: exposureMs >= (known.api?.durationMs ?? 0) ? 'duration' : 'stopped',
          detail: '',
          exposureMs,
          at,
        };
        if (!fault.recovery) host.recovery ??= { recovered: true, afterMs: 0, detail: '' };
      });
    }),
  );
  return updateStep(s, runId, step.index, (stored) => {
    for (const [id, host] of Object.entries(stored.hosts)) changes.get(id)?.(host);
  });
}

/** How much longer than `rollback.timeout-seconds` the step's undo may take. */
export function apiUndoMs(step: StepRecord): number {
  const fault = findFault(Object.values(step.hosts).find(({ api }) => api)?.api?.type ?? '');
  return fault?.via === 'api' ? fault.undoMs : 0;
}
