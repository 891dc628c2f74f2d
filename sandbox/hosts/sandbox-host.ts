import { EventEmitter, once } from 'node:events';
import pLimit from 'p-limit';
import type { Identity } from './identity.ts';
import type { Machine } from './machine.ts';
import type { Host, HostAction, Isolation } from './protocol.ts';

/** One host's life: its power, its link and what it runs at boot. */
export class SandboxHost {
  readonly identity: Identity;
  readonly machine: Machine;
  state: Host['state'] = 'stopped';
  readonly #isolation: Isolation;
  readonly #afterBoot: () => void;
  readonly #inTurn = pLimit(1);
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #up = false;
  #cutOff = false;

  constructor(identity: Identity, machine: Machine, isolation: Isolation, afterBoot: () => void) {
    this.identity = identity;
    this.machine = machine;
    this.#isolation = isolation;
    this.#afterBoot = afterBoot;
  }

  get online(): boolean {
    return this.#up && !this.#cutOff;
  }

  describe(): Host {
    const { id, zone, address, address6, tags, service = null } = this.identity;
    const { state, online, machine } = this;
    return {
      id,
      zone,
      address,
      address6,
      tags,
      state,
      online,
      isolation: this.#isolation,
      stateDir: machine.stateDir,
      service,
    };
  }

  /** False if it never will be, or the caller gave up. */
  async whenOnline(signal: AbortSignal): Promise<boolean> {
    while (!this.online && this.state !== 'terminated' && !signal.aborted) {
      await once(this.#changes, 'change', { signal }).catch(() => {});
    }
    return this.online && !signal.aborted;
  }

  act(action: HostAction): Promise<void> {
    return this.#inTurn(() => this.#act(action)).finally(() => this.#changes.emit('change'));
  }

  async #act(action: HostAction): Promise<void> {
    const needsPower = action === 'reboot' && this.state === 'stopped';
    if (needsPower || (this.state === 'terminated' && action !== 'terminate')) {
      throw new Error(`Cannot ${action} host ${this.identity.id}: it is ${this.state}.`);
    }
    switch (action) {
      case 'start':
        return this.#boot();
      case 'reboot':
        await this.#halt();
        return this.#boot();
      case 'stop':
      case 'terminate':
        this.state = action === 'stop' ? 'stopped' : 'terminated';
        return this.#halt();
      case 'cut-off':
      case 'reconnect':
        if (this.#up) await this.machine.setLink(action === 'reconnect');
        this.#cutOff = action === 'cut-off';
    }
  }

  async #boot(): Promise<void> {
    if (this.#up) return;
    await this.machine.boot(() => {
      // Still up means that nobody asked: the host powered itself off.
      if (this.#up) this.state = 'stopped';
      this.#up = false;
    });
    if (this.#cutOff) await this.machine.setLink(false);
    this.#up = true;
    this.state = 'running';
    this.#afterBoot();
  }

  async #halt(): Promise<void> {
    this.#up = false;
    await this.machine.halt();
  }
}
