import { Refusal } from '../shared/faults/fault.ts';
import { endpointOf } from '../shared/proxy/endpoint.ts';
import { isGenerated, type ReplayOrder, type Traffic } from '../shared/traffic/experiment/protocol.ts';
import { startChild } from './children.ts';
import { pause } from './ending.ts';
import { errorText } from './files.ts';
import { isLinkLocal } from './probe.ts';
import { readSecretParameter, resolveRequest } from './resolve-request.ts';
import type { ReplayerOrder } from './roles/traffic-replay.ts';
import type { StepParts } from './step.ts';

/** A child's last words may come after its exit. */
const OUTPUT_LAG_MS = 200;

/** Reads the secrets and CA certificates that `traffic` names. */
async function resolveTraffic(traffic: Traffic): Promise<Pick<ReplayerOrder, 'traffic' | 'secrets'>> {
  const urls = isGenerated(traffic) ? traffic.requests.map(({ url }) => url) : [traffic.to];
  const linkLocalUrl = urls.find((url) => isLinkLocal(endpointOf(new URL(url)).host));
  if (linkLocalUrl) throw new Refusal('bad-plan', `${linkLocalUrl} is link-local.`);
  const secrets: Record<string, string> = {};
  if (isGenerated(traffic)) {
    return { traffic: { ...traffic, requests: await Promise.all(traffic.requests.map(resolveRequest)) }, secrets };
  }
  for (const [name, parameter] of Object.entries(traffic.secrets)) secrets[name] = await readSecretParameter(parameter);
  return { traffic, secrets };
}

async function replay({ plan, lease }: StepParts, order: ReplayOrder): Promise<void> {
  const resolved = await resolveTraffic(order.traffic);
  const { leaseTimeoutMs } = plan;
  const input: ReplayerOrder = { ...order, ...resolved, leaseTimeoutMs, leaseUrl: lease.current.links.lease };
  const ended = Promise.withResolvers<void>();
  // It changes nothing on the host, so there is no undo to journal.
  const child = startChild({ role: 'traffic-replay', input: `${JSON.stringify(input)}\n` }, () => {}, ended.resolve);
  await ended.promise;
  if (child.exit() === 'exited with code 0') return;
  await pause(OUTPUT_LAG_MS);
  throw new Error(child.output().trim() || `The replay ${child.exit()}.`);
}

/** Replays in a child, which has neither the agent's priority nor its shield from the out-of-memory killer. */
export class ReplayStep {
  readonly #parts: StepParts;
  readonly #order: ReplayOrder;

  constructor(parts: StepParts, order: ReplayOrder) {
    this.#parts = parts;
    this.#order = order;
  }

  async run(): Promise<void> {
    await replay(this.#parts, this.#order).catch((error) => {
      const code = error instanceof Refusal ? error.code : 'replay-failed';
      this.#parts.reporter.send({ phase: 'refused', code, reason: errorText(error) });
    });
  }
}
