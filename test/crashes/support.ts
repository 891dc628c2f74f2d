import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, vi } from 'vitest';
import { hostState, idler, processesOn, webServer } from '../agent/support/observe.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

/** How many commands the SSM Agent runs at once. */
const COMMAND_WORKERS = 5;

export const soon = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 100_000, interval: 400 });
export const freeze = (duration = '5m') => ({ type: 'process-pause', args: { process: 'victim', duration } });
export const HEALTH = { http: 'http://127.0.0.1:8080/', every: '500ms', timeout: '10s' };

/** Hosts that each run a `victim` to fault and a web server to guard, and that one test has to itself. */
class App {
  constructor(
    readonly sandbox: TestSandbox,
    readonly name: string,
  ) {
    this.hosts = sandbox.hosts.filter(({ tags }) => tags.app === name);
    this.host = this.hosts[0];
  }

  async boot() {
    this.servers = await Promise.all(this.hosts.map((host) => webServer(host)));
    await Promise.all(this.hosts.map((host) => idler(host, 'victim')));
    this.before ??= await Promise.all(this.hosts.map(hostState));
  }

  template(changes = {}) {
    return {
      id: this.name,
      target: { app: this.name, percent: '100%' },
      faults: [freeze()],
      observability: { guards: [HEALTH] },
      ...changes,
    };
  }

  start(changes = {}) {
    return this.sandbox.start(this.template(changes));
  }

  /** Waits until every host shows the fault and the control plane knows of it. */
  async inject(changes = {}) {
    const id = await this.start(changes);
    await this.becomes('frozen');
    await this.runReaches(id, ({ steps }) => Object.values(steps[0].hosts).every(({ injectedAt }) => injectedAt));
    return id;
  }

  async victims() {
    const states = async (host) =>
      (await processesOn(host))
        .filter(({ command }) => command.startsWith('victim'))
        .map(({ state }) => (state === 'T' ? 'frozen' : 'running'));
    return (await Promise.all(this.hosts.map(states))).flat();
  }

  becomes(state: 'frozen' | 'running') {
    return soon(async () => expect(await this.victims()).toEqual(this.hosts.map(() => state)));
  }

  runReaches(id: string, reached) {
    return soon(async () => {
      const run = await this.sandbox.api('getRun', { id });
      if (!reached(run)) throw new Error(`The run is at ${run.phase}: ${run.reason} ${JSON.stringify(run.steps)}`);
      return run;
    });
  }

  ended(id: string) {
    return this.runReaches(id, ({ verdict }) => verdict);
  }

  async locks() {
    const { hosts } = await this.sandbox.api('listHosts', { app: this.name });
    return hosts.map(({ lockedBy, quarantined }) => ({ lockedBy, quarantined }));
  }

  /** The hosts are as they began, and neither they nor their service is locked. */
  async isAsItBegan() {
    await soon(async () => expect(await Promise.all(this.hosts.map(hostState))).toEqual(this.before));
    await soon(async () => {
      expect(await this.locks()).toEqual(this.hosts.map(() => ({ lockedBy: null, quarantined: false })));
      const text = JSON.stringify(this.template({ id: 'next' }));
      const { refusal } = await this.sandbox.api('plan', { source: { file: 'next.json', text, vars: {} } });
      expect(refusal).toBeNull();
    });
  }

  async endsCleanAs(id: string, outcome: object) {
    const run = await this.ended(id);
    expect(run, run.reason).toMatchObject({ ...outcome, cleanup: 'confirmed' });
    await this.isAsItBegan();
    return run;
  }
}

/** One sandbox for the file, given each app's number of hosts. The apps are there once the tests begin. */
export function useApps(sizes: Record<string, number>) {
  const world = { sandbox: undefined as TestSandbox, apps: {} as Record<string, App> };
  beforeAll(async () => {
    const hosts = Object.entries(sizes).map(([app, count]) => ({ count, bare: true, tags: { app, squall: 'inject' } }));
    world.sandbox = await startSandbox({ hosts, isolation: 'namespaces' });
    for (const name of Object.keys(sizes)) world.apps[name] = new App(world.sandbox, name);
    await Promise.all(Object.values(world.apps).map((app) => app.boot()));
  });
  afterAll(() => world.sandbox?.stop());
  return world;
}

/** The host stays online, but no command that is sent to it finishes until the returned function is called. */
export async function jamRunCommand(host) {
  const ids = Array.from({ length: COMMAND_WORKERS }, () => randomUUID());
  const jams = ids.map((commandId) => host.runScript('exec sleep 999', { commandId }).catch(() => {}));
  const running = async () => (await processesOn(host)).filter(({ command }) => command === 'sleep 999');
  await soon(async () => expect(await running()).toHaveLength(COMMAND_WORKERS));
  return async () => {
    await Promise.all(ids.map((id) => host.cancel(id)));
    await Promise.all(jams);
  };
}

/** Runs the sweeper until `check` holds, in place of waiting for its minute. */
export function sweepUntil(sandbox: TestSandbox, check) {
  const sweepAndCheck = async () => {
    await sandbox.control('Invoke', { name: 'sweeper' });
    await check();
  };
  return vi.waitFor(sweepAndCheck, { timeout: 100_000, interval: 2000 });
}
