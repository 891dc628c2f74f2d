import type { Host } from '../host.ts';
import { sh } from '../shell.ts';
import type { Jvm } from './find.ts';

/** What java/Agent.java reads from the flag file. */
export type Settings = Record<string, string | number | undefined>;

/** The standard input of the role `jvm-attach`. */
export interface AttachOrder extends Pick<Jvm, 'pid' | 'innerPid' | 'uid' | 'gid'> {
  /** The JVM's own /tmp, as the agent reaches it, and a name in there. */
  tmp: string;
  folder: string;
  settings: Settings;
}

export type Figures = Record<string, number | undefined>;

export interface Status {
  figures: Figures;
  /** Why the JVM has no fault, or has none any more. */
  problem?: string;
}

const STATUS_BYTES = 1024;
const START_LIMIT_MS = 60_000;

/** One fault in one JVM. It hangs on a flag file, so removing its folder is the undo. */
export class Session {
  readonly jvm: Jvm;
  readonly #host: Host;
  readonly #name = `squall-${crypto.randomUUID()}`;
  #folder = '';
  #status: Status = { figures: {} };
  /** The JVM's own descriptor of its status file, which it closes once it has cleaned up. */
  #descriptor: { path: string; inode: string } | undefined;

  constructor(host: Host, jvm: Jvm) {
    this.#host = host;
    this.jvm = jvm;
  }

  async start(settings: Settings): Promise<void> {
    const host = this.#host;
    const { pid, innerPid, uid, gid } = this.jvm;
    const tmp = (host.container && host.realPath('/tmp')) || `/proc/${pid}/root/tmp`;
    this.#folder = `${tmp}/${this.#name}`;
    // A JVM that has exited has no entry in /proc to reach its files by.
    const paths = host.container ? [this.#folder] : [this.#folder, `/tmp/${this.#name}`];
    host.journal({
      what: `the fault's folder in the JVM with pid ${pid} (/tmp/${this.#name})`,
      undo: sh`rm -rf ${paths}`,
      gone: sh`for path in ${paths}; do [ ! -e "$path" ] || exit 1; done`,
      survivesReboot: true,
    });
    if (!host.status(this.jvm)) return;
    const order: AttachOrder = { pid, innerPid, uid, gid, tmp, folder: this.#name, settings };
    // Spared, so that it does not count against a container's memory limit.
    const attacher = await host.start({ role: 'jvm-attach', input: `${JSON.stringify(order)}\n`, spared: true });
    const limit = host.now() + START_LIMIT_MS;
    while (!this.#read(`${this.#folder}/status`) && host.status(this.jvm)) {
      const died = attacher.exit()?.match(/killed|code [1-9]/) && `the attacher ${attacher.exit()}`;
      const late = host.now() > limit ? 'it did not start the fault within a minute' : undefined;
      const failure = /^failed: (.*)\n/m.exec(attacher.output())?.[1] ?? died ?? late;
      if (failure) {
        this.#status = { figures: {}, problem: `could not attach: ${failure}` };
        return;
      }
      await host.sleep(10);
    }
    const inode = host.stat(`${this.#folder}/status`)?.inode;
    const path = host
      .list(`/proc/${pid}/fd`)
      .map((number) => `/proc/${pid}/fd/${number}`)
      .find((one) => inode !== undefined && host.stat(one)?.inode === inode && this.#read(one));
    if (path && inode) this.#descriptor = { path, inode };
  }

  status(): Status {
    this.#read(`${this.#folder}/status`);
    return this.#host.status(this.jvm) ? this.#status : { ...this.#status, problem: 'it exited' };
  }

  /** After the undo: the JVM's latest figures, for as long as it is still cleaning up. */
  unfinished(): Figures | undefined {
    if (!this.#descriptor || !this.#host.status(this.jvm)) return undefined;
    const { path, inode } = this.#descriptor;
    return this.#host.stat(path)?.inode === inode && this.#read(path) ? this.#status.figures : undefined;
  }

  #read(path: string): boolean {
    const text = this.#host.readBytes(path, 0, STATUS_BYTES)?.toString().replaceAll('\0', '') ?? '';
    const [name, figures = '', ...problem] = text.split('\n');
    if (name !== this.#name) return false;
    this.#status = {
      figures: Object.fromEntries([...figures.matchAll(/(\w+)=(\d+)/g)].map(([, key, value]) => [key, Number(value)])),
      problem: problem.join(' ') || undefined,
    };
    return true;
  }
}
