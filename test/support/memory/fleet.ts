import { HOSTS_PER_COMMAND, UnknownHostError } from '../../../shared/ports/commands.ts';
import { MemoryHost } from './host.ts';

/** EC2 and Run Command over model hosts. */
export class MemoryFleet {
  hosts = new Map();
  commands = new Map();
  /** How long a command takes to reach a host; Infinity loses it. */
  deliveryMs = () => 100;

  constructor(clock, leases) {
    this.clock = clock;
    this.leases = leases;
  }

  add(tags, zone = `us-east-1${'abc'[this.hosts.size % 3]}`) {
    const number = this.hosts.size + 1;
    const host = new MemoryHost(this.clock, this.leases, {
      id: `i-${number.toString(16).padStart(17, '0')}`,
      zone,
      address: `10.0.${number >> 8}.${number & 255}`,
      state: 'running',
      tags: { squall: 'inject', ...tags },
    });
    this.hosts.set(host.instance.id, host);
    return host;
  }

  async running(tags) {
    return [...this.hosts.values()]
      .map((host) => ({ ...host.instance }))
      .filter(({ state }) => state === 'running')
      .filter((instance) => Object.entries(tags).every(([key, values]) => values.includes(instance.tags[key])));
  }

  async byId(ids) {
    return ids.toSorted().flatMap((id) => (this.hosts.has(id) ? [{ ...this.hosts.get(id).instance }] : []));
  }

  async online(ids) {
    return ids.filter((id) => this.hosts.get(id)?.reachable);
  }

  async currentRelease() {
    return 'memory';
  }

  async launch(plan) {
    return this.#send('launch', Object.keys(plan.hosts), (host) => host.launch(plan));
  }

  async revert(request) {
    return this.#send('revert', request.hostIds, (host) => host.revert(request));
  }

  async inspect(hostIds) {
    return this.#send('inspect', hostIds, () => 'absent\nagent memory\nconfined\ns3 ok');
  }

  async facts(id) {
    return {
      instanceStore: false,
      spot: false,
      unusableKeys: [],
      passingPublicAddress: false,
      ...this.hosts.get(id).facts,
    };
  }

  async stop(id) {
    this.hosts.get(id).changePower('stopping', 'stopped');
  }

  async start(id) {
    this.hosts.get(id).changePower('pending', 'running');
  }

  async reboot(id) {
    this.hosts.get(id).reboot();
  }

  async bootId(id) {
    const host = this.hosts.get(id);
    return host.reachable ? `boot-${host.boots}` : undefined;
  }

  /** A test sets a host's `getListeners` to model an application that starts late or not at all. */
  async readListeners(id) {
    const host = this.hosts.get(id);
    if (!host.reachable) return undefined;
    return host.getListeners ? host.getListeners() : [{ port: 8080, program: 'orders' }];
  }

  async results(commandId) {
    return [...this.commands.get(commandId).results];
  }

  #send(kind, hostIds, act) {
    if (hostIds.length === 0 || hostIds.length > HOSTS_PER_COMMAND) throw new Error('ValidationException');
    if (hostIds.some((id) => this.hosts.get(id).instance.state === 'terminated')) throw new UnknownHostError();
    const commandId = `command-${this.commands.size + 1}`;
    const results = [];
    this.commands.set(commandId, { kind, hostIds, results, at: this.clock.now() });
    for (const hostId of hostIds) {
      const host = this.hosts.get(hostId);
      const delay = this.deliveryMs(kind, host);
      if (delay === Infinity) continue;
      this.clock.sleep(delay).then(() => {
        if (!host.reachable) return results.push({ hostId, state: 'failed', detail: 'Undeliverable', output: '' });
        const output = act(host);
        const failed = /^squall (refused|dirty)/.test(output);
        results.push({ hostId, state: failed ? 'failed' : 'succeeded', detail: failed ? 'Failed' : 'Success', output });
      });
    }
    return commandId;
  }
}
