import { createContext } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { type CallName, call, type Failure, type Input, type Output } from './api.ts';

/** After a failure `data` is the last that came, and `error` says that it is old. */
export interface Loaded<T> {
  data?: T;
  error?: Failure;
  /** When `data` came. */
  at?: number;
}

interface Options<T> {
  /** The pause before asking again; 0 for never. */
  everyMs?: number | ((data: T) => number);
  /** Waits this long for the input to stop changing, and shows the last answer meanwhile. */
  settleMs?: number;
}

const RETRY_MS = 5000;
const changes = new EventTarget();

/** Makes everything on the page ask again. */
export function refresh(): void {
  changes.dispatchEvent(new Event('change'));
}

const giveWay = (): boolean => changes.dispatchEvent(new Event('yield'));
const otherTabs = new BroadcastChannel('yield');
otherTabs.onmessage = giveWay;

/** A browser's tabs share six connections to a server. Reads that wait on a silent API must not hold up this call. */
export function ahead<T>(urgent: () => Promise<T>): Promise<T> {
  giveWay();
  otherTabs.postMessage(null);
  return urgent().finally(refresh);
}

/** Asks nothing while `input` is null, nor while the tab is hidden. `current` is false for an earlier input's answer. */
export function useCall<Name extends CallName>(
  name: Name,
  input: Input<Name> | null,
  { everyMs = 0, settleMs = 0 }: Options<Output<Name>> = {},
): Loaded<Output<Name>> & { current: boolean } {
  const key = JSON.stringify([name, input]);
  const [state, setState] = useState<Loaded<Output<Name>> & { key?: string }>({});
  useEffect(() => {
    if (input === null) return;
    let asking = new AbortController();
    let waiting = false;
    let timer = window.setTimeout(ask, state.key ? settleMs : 0);
    function stop(): void {
      clearTimeout(timer);
      asking.abort();
    }
    function later(ms: number): void {
      if (ms > 0) timer = window.setTimeout(() => (document.hidden ? later(250) : ask()), ms);
    }
    async function ask(): Promise<void> {
      stop();
      asking = new AbortController();
      const { signal } = asking;
      waiting = true;
      try {
        const data = await call(name, input as Input<Name>, signal);
        waiting = false;
        setState({ key, data, at: Date.now() });
        later(typeof everyMs === 'number' ? everyMs : everyMs(data));
      } catch (error) {
        if (signal.aborted) return;
        waiting = false;
        setState((last) => ({ ...(last.key === key && last), key, error: error as Failure }));
        later(RETRY_MS);
      }
    }
    function standBack(): void {
      if (!waiting) return;
      stop();
      later(RETRY_MS);
    }
    changes.addEventListener('change', ask);
    changes.addEventListener('yield', standBack);
    return () => {
      stop();
      changes.removeEventListener('change', ask);
      changes.removeEventListener('yield', standBack);
    };
  }, [key]);
  const current = state.key === key;
  return input !== null && (current || settleMs > 0) ? { ...state, current } : { current };
}

export interface Action<Args extends unknown[]> {
  run(...args: Args): Promise<void>;
  busy: boolean;
  error?: Failure;
}

/** Something that the user does. A second click while it is under way does nothing. */
export function useAction<Args extends unknown[]>(work: (...args: Args) => Promise<unknown>): Action<Args> {
  const [state, setState] = useState<{ busy: boolean; error?: Failure }>({ busy: false });
  const underWay = useRef(false);
  async function run(...args: Args): Promise<void> {
    if (underWay.current) return;
    underWay.current = true;
    setState({ busy: true });
    const error = await work(...args).then(
      () => undefined,
      (failure: Failure) => failure,
    );
    underWay.current = false;
    setState({ busy: false, error });
  }
  return { ...state, run };
}

interface Shared {
  session?: Output<'session'>;
  status: Loaded<Output<'status'>>;
  /** Shows on every page that something failed after its dialog was closed. */
  warn(verb: string, error: Failure): void;
}

/** What the frame has asked for, and every page may use. */
export const Session = createContext<Shared>({ status: {}, warn() {} });

export function useSession(): Shared {
  return useContext(Session);
}
