import { type Calls, type RouteName, routes } from '../../shared/api/routes.ts';
import { Model, sourceOf } from './model.ts';
import { freezeTemplate } from './templates.ts';

export const GUARDED = { observability: { guards: [{ http: 'http://orders.internal/health' }] } };

export function scheduledTemplate(id: string, index = 0): object {
  const schedule = { cron: `${index % 60} 3 * * *` };
  return freezeTemplate('10s', { id, ...GUARDED, target: { app: 'orders', instance: 1 }, schedule });
}

/** A deployment with a past. */
export class World extends Model {
  /** The latest run on every host of `orders`. */
  runId = '';
  #templates = 0;
  #runs = 0;

  constructor(hosts: number, ssmPerSecond?: number) {
    super(ssmPerSecond);
    this.addHosts('orders', hosts);
  }

  /** Each run is of its own service, and leaves a finding there. Each pull of the kill switch is released. */
  async growTo({ templates, runs }: { templates: number; runs: number }): Promise<this> {
    for (; this.#templates < templates; this.#templates++) {
      await this.api('apply', { source: sourceOf(scheduledTemplate(`freeze-${this.#templates}`, this.#templates)) });
    }
    for (; this.#runs < runs; this.#runs++) {
      const app = `service-${this.#runs}`;
      const [host] = this.addHosts(app, 1);
      host.recovers = false;
      await this.run(freezeTemplate('2s', { id: app, ...GUARDED, target: { app, instance: 1 } }));
      this.memory.fleet.hosts.delete(host.instance.id);
      await this.api('kill', {});
      await this.api('releaseKill', {});
    }
    if (this.memory.fleet.hosts.size > 0) this.runId = (await this.run(freezeTemplate('2s', GUARDED))).id;
    // Sweeps work off what all that left, a batch at a time.
    do {
      await this.s.clock.sleep(120_000);
      this.meter.counts.clear();
      await this.sweep();
    } while (this.meter.counts.has('tableWrite'));
    return this;
  }

  /** Calls every route of the route table, in its order. A route that is not named here gets the fields of its path. */
  async callEveryRoute(around: (route: RouteName, call: () => Promise<unknown>) => Promise<void>): Promise<void> {
    const fresh = `new-${this.s.random.id()}`;
    const everyHost = { source: sourceOf(freezeTemplate('2s', GUARDED)) };
    const ids: string[] = [...this.memory.fleet.hosts.keys()];
    const recording = { name: fresh, id: '' };
    const inputs: { [Name in RouteName]?: Calls[Name]['input'] } = {
      plan: everyHost,
      apply: { source: sourceOf(scheduledTemplate(fresh)) },
      startRun: { ...everyHost, requestId: fresh },
      getRun: { id: this.runId },
      abortRun: { id: this.runId },
      inspectHosts: { ids: ids.slice(0, 200) },
      releaseHost: { id: ids[0] ?? '' },
      listFindings: { limit: 20 },
      listServices: { limit: 20 },
      getRecording: recording,
      beginUpload: { name: fresh, apps: [] },
      endUpload: recording,
    };
    recording.id = (await this.api('beginUpload', { name: fresh, apps: [] })).recording.id;
    for (const route of Object.keys(routes) as RouteName[]) {
      const fields = [...routes[route].path.matchAll(/\{(\w+)\}/g)].map(([, field]) => [field, fresh]);
      await around(route, () => this.api(route, inputs[route] ?? Object.fromEntries(fields)));
    }
    await this.executeOpenRuns();
  }
}
