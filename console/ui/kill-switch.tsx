import type { ComponentChildren, VNode } from 'preact';
import type { KillSwitch } from '../../shared/run/fleet-state.ts';
import { call, type Failure } from '../api.ts';
import { ahead, useSession } from '../data.ts';
import { Confirm } from './confirm.tsx';
import { Icon } from './icon.tsx';
import { Actor, Time } from './words.tsx';

/** What a pull from this tab answered, and when by this machine's clock. */
export interface Pulled {
  killSwitch: KillSwitch;
  at: number;
}

/** Always there and always enabled, since it also works while the API does not. */
export function KillButton({ onPulled }: { onPulled(pulled: Pulled): void }): VNode {
  async function pull(reason: string | undefined): Promise<void> {
    const { killSwitch } = await call('kill', { reason }).catch((failure: Failure) =>
      Promise.reject({ ...failure, message: `The switch may not be engaged. ${failure.message}` }),
    );
    onPulled({ killSwitch, at: Date.now() });
  }
  return (
    <Confirm
      label={
        <>
          <Icon name="power" />
          Kill switch
        </>
      }
      look="danger"
      question="Stop every run now?"
      verb="Stop everything"
      withReason
      act={(reason) => ahead(() => pull(reason))}
    >
      <p>Every fault is undone, and no run starts until someone releases the switch.</p>
    </Confirm>
  );
}

export function KillBanner({ pulled, children }: { pulled?: Pulled; children: ComponentChildren }): VNode {
  const { data, error, at = 0 } = useSession().status;
  // While the API is down, the pull's own answer is the only word that it worked.
  const engaged = pulled && pulled.at > at ? pulled.killSwitch : data?.killSwitch;
  return (
    <div class="banners" role="alert">
      {engaged && (
        <div class="banner bad">
          <p>
            <strong>The kill switch {error ? 'was engaged when last heard of' : 'is engaged'}.</strong>{' '}
            <Actor arn={engaged.by} /> pulled it <Time at={engaged.at} />: {engaged.reason}
          </p>
          <Confirm
            label="Release"
            question="Let runs start again?"
            verb="Release the switch"
            withReason
            act={(reason) => call('releaseKill', { reason })}
          >
            <p>Schedules and triggers start runs again. The runs that were stopped stay stopped.</p>
          </Confirm>
        </div>
      )}
      {error && (
        <div class="banner warn">
          <p>
            <strong>What is running now is unknown.</strong> {error.message} {error.remedy}
          </p>
        </div>
      )}
      {children}
    </div>
  );
}
