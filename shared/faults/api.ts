import type { Uses } from '../ports/services.ts';
import type { Target } from '../targets/target.ts';
import type { FaultInfo, Measurement } from './fault.ts';

/** What is stored about one target before the change. It is all that the undo gets, perhaps days later. */
export interface ApiAction<Memo> {
  memo: Memo;
  /** When the call was about to be made. It may have gone through, whatever became of the caller. */
  calledAt: number;
  /** Whether `verify` has seen the effect. */
  proven: boolean;
  /** Whether the call has returned, and so cannot land later. */
  answered: boolean;
}

export type ApiUndo =
  { state: 'clean' | 'gone'; proof?: Measurement } | { state: 'dirty'; left: string; proof?: Measurement };

/**
 * What the fault took down is back, with `words` on how long it was missed, or it is still `lacking`.
 * With `isUpperBound`, `backAt` is when it was first seen to be back.
 */
export type ApiRecovery =
  { backAt: number; isUpperBound?: boolean; gapMs?: number; words: string } | { lacking: string };

export type Undoing = Uses<'fleet' | 'restorer' | 'kubernetes'>;
export type Acting = Undoing & Uses<'disruptor' | 'listenerReader'>;
export type RecoveryServices = Uses<'fleet' | 'kubernetes' | 'listenerReader'>;

/** A fault that the control plane makes through an API. The agent refuses it. */
export interface ApiFault<Args = unknown, Memo = unknown> extends FaultInfo<Args> {
  via: 'api';
  /** What it is aimed at, when it goes through a cluster's API. */
  kubernetes?: 'pod' | 'node';
  /** How long an ordinary undo can take, on top of `rollback.timeout-seconds`. */
  undoMs: number;
  /** Changes nothing, and may throw `Refusal`. */
  setup(s: Acting, target: Target, args: Args): Promise<{ asked: string; memo: Memo }>;
  /** Called at most once. It may throw `Refusal` when it is certain that nothing was changed. */
  inject(s: Acting, target: Target, args: Args, memo: Memo): Promise<void>;
  /** Changes nothing, and gives the calls that are still due. They are made only while the step is on. */
  press?(s: Acting, args: Args, action: ApiAction<Memo>): Promise<(() => Promise<unknown>)[]>;
  verify(s: Undoing, target: Target, action: ApiAction<Memo>): Promise<Measurement>;
  /** Called again and again until the target is clean or gone. It acts, and does not wait. */
  undo(s: Undoing, targetId: string, action: ApiAction<Memo>): Promise<ApiUndo>;
  /** Asked repeatedly after the undo, and returns undefined when it cannot tell. Without it, a target that is clean or gone has recovered. */
  recovery?(s: RecoveryServices, action: ApiAction<Memo>, targetId: string): Promise<ApiRecovery | undefined>;
}

export function apiFault<Args, Memo>(fault: Omit<ApiFault<Args, Memo>, 'via'>): ApiFault<Args, Memo> {
  return { ...fault, via: 'api' };
}
