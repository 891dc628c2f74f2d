import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import type { Failure } from '../api.ts';
import { refresh, useAction, useSession } from '../data.ts';
import { Trouble } from './layout.tsx';

interface Props {
  label: ComponentChildren;
  look?: string;
  question: string;
  verb: string;
  /** Asks for a reason, for the audit. */
  withReason?: boolean;
  act(reason: string | undefined): Promise<unknown>;
  children: ComponentChildren;
}

function Dialog({ question, verb, look, withReason, act, children, onClose }: Props & { onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [reason, setReason] = useState('');
  const titleId = useId();
  const { warn } = useSession();
  useEffect(() => dialog.current?.showModal(), []);
  const { run, busy, error } = useAction(async () => {
    await act(reason.trim() || undefined).catch((failure: Failure) => {
      // It can be closed meanwhile, since it must not stand between the user and the kill switch.
      if (!dialog.current?.open) warn(verb, failure);
      if (failure.code === 'edited') refresh();
      throw failure;
    });
    dialog.current?.close();
    refresh();
  });
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          run();
        }}
      >
        <h2 id={titleId}>{question}</h2>
        {children}
        {withReason && (
          <label>
            Reason, for the audit (optional)
            <input value={reason} maxLength={1000} onInput={(event) => setReason(event.currentTarget.value)} />
          </label>
        )}
        <Trouble error={error} />
        {busy && <p role="status">Sent. Waiting for the answer…</p>}
        <div class="row end">
          <button type="button" onClick={() => dialog.current?.close()}>
            {busy ? 'Close' : 'Cancel'}
          </button>
          <button type="submit" class={look?.includes('danger') ? 'primary danger' : 'primary'} disabled={busy}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** A button that asks once before it acts. What it asks, and then does, stays as it was when it was pressed. */
export function Confirm(props: Props): VNode {
  const [asked, setAsked] = useState<Props>();
  return (
    <>
      <button type="button" class={props.look} onClick={() => setAsked(props)}>
        {props.label}
      </button>
      {asked && <Dialog {...asked} onClose={() => setAsked(undefined)} />}
    </>
  );
}
