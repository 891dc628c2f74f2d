import * as z from 'zod';
import { AwsError, type Service } from './service.ts';

export const disruptionSchema = z.strictObject({
  /** As a signature names it: `s3`, `ssm`, `dynamodb`, `monitoring`, `states`, `execute-api` and so on. */
  service: z.string(),
  mode: z.enum(['fail', 'hang', 'throttle']),
  action: z.string().optional(),
  /** Part of a function's or a person's name, in any case. A presigned URL counts as its signer's. */
  caller: z.string().optional(),
  /** Ends after disrupting this many calls. */
  times: z.number().int().positive().optional(),
  /** Lets this many calls a second through. */
  perSecond: z.number().nonnegative().optional(),
});

export type Disruption = z.infer<typeof disruptionSchema>;

export interface Disruptions {
  add(disruption: Disruption): void;
  /** Calls that hang are answered with an error, and never carried out. */
  clear(): void;
  /** Throws, or hangs, if the call is disrupted. */
  apply(call: { service: string; action: string; caller: string }, service: Service): Promise<void>;
}

export function createDisruptions(): Disruptions {
  let active: (Disruption & { passed: number[] })[] = [];
  let cleared = Promise.withResolvers<void>();
  return {
    add: (disruption) => void active.push({ ...disruption, passed: [] }),
    clear() {
      active = [];
      cleared.resolve();
      cleared = Promise.withResolvers();
    },
    async apply(call, { throttled }) {
      const hit = active.find(
        ({ service, action = call.action, caller = '', times }) =>
          service === call.service &&
          action === call.action &&
          times !== 0 &&
          call.caller.toLowerCase().includes(caller.toLowerCase()),
      );
      if (!hit) return;
      hit.passed = hit.passed.filter((at) => at > Date.now() - 1000);
      if (hit.passed.length < (hit.perSecond ?? 0)) return void hit.passed.push(Date.now());
      if (hit.times) hit.times--;
      if (hit.mode === 'throttle') throw throttled ?? new AwsError('ThrottlingException', 'Rate exceeded');
      if (hit.mode === 'hang') await cleared.promise;
      throw new AwsError('InternalError', 'The sandbox was told to disrupt this call', 500);
    },
  };
}
