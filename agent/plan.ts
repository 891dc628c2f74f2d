import { machine } from 'node:os';
import * as z from 'zod';
import { findFault } from '../shared/faults/catalogue.ts';
import { type HostFault, Refusal } from '../shared/faults/fault.ts';
import type { AgentPlan, HostDuty, Scope } from '../shared/protocol/plan.ts';
import { endpointOf } from '../shared/proxy/endpoint.ts';
import type { FaultUse, Guard } from '../shared/template/template.ts';
import { replayOrderSchema } from '../shared/traffic/experiment/protocol.ts';
import { isWriteRequest, requestSpecSchema } from '../shared/traffic/experiment/request-spec.ts';
import { DAY } from '../shared/units/duration.ts';
import { errorText } from './files.ts';
import { forAddress, isLinkLocal, probedBy } from './probe.ts';
import { resolveRequest } from './resolve-request.ts';
import { fitsProcessor, isConfinable, missingTools } from './tools.ts';

// Node's timers overflow at 24.8 days.
const span = z
  .number()
  .min(0)
  .max(24 * DAY);
const web = z.string().regex(/^https?:\/\//i);
const beat = { everyMs: span.min(10), timeoutMs: span.min(1), failures: z.int().min(1) };

const plainName = z.string().regex(/^\w[\w.-]{0,252}$/);
const scopeSchema = z.strictObject({
  id: z.string().regex(/^[^/\p{Cc}]{1,600}$/u),
  address: z.string(),
  runtime: z.enum(['containerd', 'docker']),
  containerId: plainName,
  podUid: plainName.optional(),
  container: plainName.optional(),
  guards: z.array(z.int()).optional(),
});

/** Strict, because a setting that this agent does not know would be ignored. */
const planSchema: z.ZodType<AgentPlan> = z.strictObject({
  format: z.literal(1),
  runId: z.string().regex(/^run-[0-9a-f]{16}$/),
  step: z.int().min(0).max(999_999),
  notAfter: z.number(),
  leaseUrl: web,
  leaseTimeoutMs: span.min(1000),
  faults: z.array(z.strictObject({ type: z.string(), args: z.record(z.string(), z.unknown()), durationMs: span })),
  durationMs: span,
  guards: z.array(
    z.union([
      z.strictObject({
        ...beat,
        kind: z.literal('http'),
        ...requestSpecSchema.shape,
        bodyContains: z.string().min(1).optional(),
        maxLatencyMs: span.optional(),
      }),
      z.strictObject({ ...beat, kind: z.literal('tcp'), host: z.string().min(1), port: z.int().min(1).max(65535) }),
    ]),
  ),
  tracedRequest: requestSpecSchema.pick({ url: true, method: true }).optional(),
  recoverWithinMs: span,
  replay: replayOrderSchema.optional(),
  hosts: z.record(
    z.string(),
    z.strictObject({
      address: z.string(),
      faulted: z.boolean(),
      guards: z.array(z.int()),
      scopes: z.array(scopeSchema).optional(),
    }),
  ),
});

/** What reports under one id: the host, or one of its scopes. */
export interface Target extends Omit<HostDuty, 'scopes'> {
  id: string;
  scope?: Scope;
  /** How many scopes of this host take the step's faults. */
  sharers?: number;
}

export interface ChosenFault {
  fault: HostFault;
  args: unknown;
  durationMs: number;
}

function valid<T>(what: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const issues = (error as Partial<z.ZodError>).issues?.map(({ path, message }) => `${path.join('.')}: ${message}`);
    throw new Refusal('bad-plan', `${what} is not valid: ${issues?.join('; ') ?? errorText(error)}`);
  }
}

export function parsePlan(base64: string, mode: string, hostId: string): { plan: AgentPlan; targets: Target[] } {
  const plan = valid('The plan', () => planSchema.parse(JSON.parse(Buffer.from(base64, 'base64').toString())));
  if (mode !== 'inject' && (plan.faults.length > 0 || plan.replay?.traffic.allowWrites)) {
    throw new Refusal('observe-only', 'The plan holds a fault, and this document only observes.');
  }
  if (mode !== 'inject' && plan.guards.some((guard) => guard.kind === 'http' && isWriteRequest(guard))) {
    throw new Refusal('observe-only', 'A guard sends a write request, and this document only observes.');
  }
  const duty = Object.hasOwn(plan.hosts, hostId) ? plan.hosts[hostId] : undefined;
  if (!duty)
    throw new Refusal('wrong-host', `This host is "${hostId}", and the plan is for ${Object.keys(plan.hosts)}.`);
  return { plan, targets: targetsOf(hostId, duty) };
}

function targetsOf(hostId: string, { scopes, ...duty }: HostDuty): Target[] {
  if (!scopes) return [{ ...duty, id: hostId }];
  const targets = scopes.map((scope): Target => {
    const { id, address, guards = [] } = scope;
    return { id, address, guards, scope, sharers: scopes.length, faulted: duty.faulted };
  });
  return duty.guards.length > 0 || scopes.length === 0
    ? [...targets, { ...duty, id: hostId, faulted: false }]
    : targets;
}

export async function chooseGuards(plan: AgentPlan, duty: Target): Promise<Guard[]> {
  const guards = duty.guards.map((index) =>
    valid(`Guard ${index + 1}`, () => {
      const written = plan.guards[index];
      if (!written) throw new Error('the plan has no such guard');
      const guard = forAddress(written, duty.address);
      if (isLinkLocal(probedBy(guard).host)) throw new Error('its address is link-local');
      return guard;
    }),
  );
  return Promise.all(guards.map((guard) => (guard.kind === 'http' ? resolveRequest(guard) : guard)));
}

/** The remote ports of DNS, the SSM Agent, the lease and the guards. */
export function listOwnPorts(plan: AgentPlan, target: Target, guards: Guard[]): number[] {
  const remote = guards.map(probedBy).filter(({ host }) => ![target.address, 'localhost', '127.0.0.1'].includes(host));
  return [...new Set([53, 443, endpointOf(new URL(plan.leaseUrl)).port, ...remote.map(({ port }) => port)])];
}

function chooseFault({ type, args, durationMs }: FaultUse, scope?: Scope): ChosenFault {
  const fault = findFault(type);
  if (fault?.via !== 'host') throw new Refusal('bad-plan', `"${type}" is not a fault that this agent runs.`);
  const chosen = { fault, durationMs, args: valid(type, () => fault.args.parse(args)) };
  if (fault.only === (scope ? 'machine' : 'container')) {
    const target = scope ? 'a container. Target its host' : 'a whole host. Target a pod or a container';
    throw new Refusal('unsupported', `${type} makes no sense on ${target}, or choose another fault.`);
  }
  if (!isConfinable(fault)) {
    throw new Refusal('unsupported', `This host is only a process tree, so ${type} would reach the machine around it.`);
  }
  if (!fitsProcessor(fault)) {
    const reason = `${type} works only on ${fault.processor}, and this host is ${machine()}. Choose another fault.`;
    throw new Refusal('unsupported', reason);
  }
  const missing = missingTools(fault).join(' and ');
  if (missing) throw new Refusal('missing-tool', `${type} needs ${missing}, which this host lacks. Install it.`);
  return chosen;
}

export function chooseFaults(plan: AgentPlan, duty: Target): ChosenFault[] {
  if (!duty.faulted) return [];
  const chosen = plan.faults.map((use) => chooseFault(use, duty.scope));
  const claims = chosen.flatMap(({ fault }) => fault.claims);
  const shared = claims.find((claim, index) => claims.indexOf(claim) < index);
  if (shared) throw new Refusal('bad-plan', `Two faults of the step both take over ${shared}.`);
  if (chosen.some(({ durationMs }) => durationMs > plan.durationMs)) {
    throw new Refusal('bad-plan', 'A fault lasts longer than its step.');
  }
  return chosen;
}
