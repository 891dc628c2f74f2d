import { randomBytes } from 'node:crypto';
import { gatewayReply } from '../../functions/wiring/api-handler.ts';
import { TASK_FUNCTIONS } from '../../infra/state-machine-definition.ts';
import { handleApi } from '../../shared/api/handle.ts';
import type { Calls, RouteName } from '../../shared/api/routes.ts';
import { housekeeping } from '../../shared/governance/housekeeping.ts';
import type { Clock } from '../../shared/ports/clock.ts';
import type { Services } from '../../shared/ports/services.ts';
import { unfinishedRuns } from '../../shared/run/open-runs.ts';
import type { RunView } from '../../shared/run/run.ts';
import { sweep } from '../../shared/run/sweep.ts';
import type { TaskName, TaskResult } from '../../shared/run/task.ts';
import { viewRun } from '../../shared/run/views.ts';
import { FUNCTIONS, type FunctionName } from '../../shared/stack/functions.ts';
import { claimingReverter, yieldingCommands, yieldingLauncher } from '../../shared/stack/reverts-first.ts';
import { withSharedRelease } from '../../shared/stack/shared-release.ts';
import { fromTests } from './from-tests.ts';
import { Meter } from './meter.ts';
import { meteredServices, noteMessage, type Peaks } from './metered-services.ts';
import { sortBucket, sortedTable } from './sorted-stores.ts';

const { memoryServices } = await fromTests('support/memory/services.ts');
const { seededRandom } = await fromTests('support/memory/clock.ts');
const { tasks } = await fromTests('support/memory/drive.ts');

/** Assumed for each invocation, besides the time that its calls take. */
const COMPUTE_MS = 50;
const LOG_GB = 1e-6;
/** The history events of a Task state, of one more attempt at it, and of a Choice or Wait state. */
const EVENTS = { task: 5, retry: 3, other: 2 };
const TASK_RETRIES = 3;

const HOST_TICK_MS = 50;

/** Sleepers share ticks, since a timer for each of 1,000 hosts would take more time than the product does. */
function coarse(clock: Clock): Clock {
  const ticks = new Map<number, Promise<void>>();
  return {
    now: () => clock.now(),
    sleep(ms) {
      const at = Math.ceil((clock.now() + Math.max(1, ms)) / HOST_TICK_MS) * HOST_TICK_MS;
      const tick = ticks.get(at) ?? clock.sleep(at - clock.now()).then(() => void ticks.delete(at));
      ticks.set(at, tick);
      return tick;
    },
  };
}

/** The real use cases on a virtual clock and model hosts, with every call counted. */
export class Model {
  readonly meter = new Meter();
  readonly peaks: Peaks = { itemKb: 0, replyKb: 0, messageKb: 0, historyEvents: 0 };
  readonly memory = memoryServices({ hosts: 0, policy: { approval: 'self' }, table: sortedTable() });
  readonly s: Services;
  readonly #hostClock = coarse(this.memory.clock);
  /** As the functions that plan and inject are wired. */
  readonly #yielding: Services;

  constructor(ssmPerSecond = Infinity, seed = 1) {
    this.memory.random = seededRandom(seed);
    sortBucket(this.memory.leases);
    const s = meteredServices(this.memory, this.meter, this.peaks, ssmPerSecond);
    this.s = { ...s, reverter: claimingReverter(s, s.reverter) };
    const commands = withSharedRelease(s, yieldingCommands(s, s.commands), 'model');
    this.#yielding = { ...s, commands, launcher: yieldingLauncher(s, s.launcher) };
    this.memory.fleet.deliveryMs = () => 500 + 2000 * this.s.random.fraction();
  }

  /** With ids as random as EC2's, since counted ones would flatter the records' compressed size. */
  // biome-ignore lint/suspicious/noExplicitAny: the tests' model hosts carry no types
  addHosts(app: string, count: number): any[] {
    const { fleet, leases } = this.memory;
    const { meter } = this;
    const { objects } = leases;
    const bucket = {
      objects: {
        get(key: string) {
          meter.add('s3Read');
          return objects.get(key);
        },
      },
      put(key: string, body: string) {
        meter.add('s3Write');
        return leases.put(key, body);
      },
    };
    return Array.from({ length: count }, () => {
      const host = fleet.add({ app });
      fleet.hosts.delete(host.instance.id);
      host.instance.id = `i-0${randomBytes(8).toString('hex')}`;
      Object.assign(host, { leases: bucket, clock: this.#hostClock });
      fleet.hosts.set(host.instance.id, host);
      return host;
    });
  }

  async invoke<T>(name: FunctionName, work: () => Promise<T>): Promise<T> {
    const from = this.s.clock.now();
    try {
      return await work();
    } finally {
      const seconds = (this.s.clock.now() - from + COMPUTE_MS) / 1000;
      this.meter.add('lambdaGbSecond', (seconds * FUNCTIONS[name].memoryMb) / 1024);
      this.meter.add('lambdaRequest');
      this.meter.add('logGb', LOG_GB);
    }
  }

  async api<Name extends RouteName>(route: Name, input: Calls[Name]['input']): Promise<Calls[Name]['output']> {
    const callerArn = 'arn:aws:iam::111122223333:user/bench';
    this.meter.add('apiRequest');
    const { status, body } = await this.invoke('api', () => handleApi(this.s, { route, input, callerArn }));
    const reply = gatewayReply({ status, body }, 'gzip');
    if (reply.statusCode !== 200) throw new Error(`${route} answered ${reply.statusCode}: ${reply.body}`);
    this.peaks.replyKb = Math.max(this.peaks.replyKb, Buffer.byteLength(JSON.stringify(reply)) / 1024);
    return body as Calls[Name]['output'];
  }

  async run(template: object): Promise<RunView> {
    const requestId = randomBytes(8).toString('hex');
    return this.execute((await this.api('startRun', { source: sourceOf(template), requestId })).id);
  }

  async sweep(): Promise<void> {
    await this.invoke('sweeper', () => sweep(this.s).then(() => housekeeping(this.s, 'us-east-1')));
  }

  async executeOpenRuns(): Promise<void> {
    for (const { id } of await unfinishedRuns(this.memory)) await this.execute(id);
  }

  /** Goes through the states that the state machine would. */
  async execute(runId: string): Promise<RunView> {
    let events = 2 * EVENTS.other;
    const pass = (count: number): void => {
      this.meter.add('transition');
      events += count;
      this.peaks.historyEvents = Math.max(this.peaks.historyEvents, events);
    };
    const attempt = async (task: TaskName, retries: number): Promise<TaskResult> => {
      pass(retries === 0 ? EVENTS.task : EVENTS.retry);
      try {
        const name = TASK_FUNCTIONS[task];
        return await this.invoke(name, () => tasks[task](name === 'settle' ? this.s : this.#yielding, { runId, task }));
      } catch (error) {
        if (retries === TASK_RETRIES && task === 'finish') throw error;
        if (retries === TASK_RETRIES) return attempt('finish', 0);
        await this.s.clock.sleep(1000 * 2 ** retries * this.s.random.fraction());
        return attempt(task, retries + 1);
      }
    };
    for (let task: TaskResult['next'] = 'plan'; task !== 'done';) {
      const { next, waitSeconds }: TaskResult = await attempt(task, 0);
      noteMessage(this.peaks, { runId, next, waitSeconds });
      pass(EVENTS.other);
      if (waitSeconds > 0) pass(EVENTS.other);
      await this.s.clock.sleep(waitSeconds * 1000);
      task = next;
    }
    // Starting and ending are billed too.
    this.meter.add('transition', 2);
    this.memory.executions.started.set(runId, 'ended');
    return (await viewRun(this.memory, runId)) as RunView;
  }
}

export function sourceOf(template: object): Calls['apply']['input']['source'] {
  return { file: 'bench.json', text: JSON.stringify(template), vars: {} };
}
