import type { StackRequest } from '../../events/stack-request.ts';
import { backOff } from './system.ts';

const MOST_ATTEMPTS = 5;
const TIMEOUT_MS = 5000;
/** The whole answer may have 4,096 bytes. */
const LONGEST_REASON = 1000;

/** Lets CloudFormation go on, or with an objection fails the operation. */
export async function answerCloudFormation(request: StackRequest, objection?: string): Promise<void> {
  const { ResponseURL, StackId, RequestId, LogicalResourceId } = request;
  // Another physical id would make an update a replacement, and so bring a Delete.
  const PhysicalResourceId = request.PhysicalResourceId ?? LogicalResourceId;
  const outcome = { Status: objection ? 'FAILED' : 'SUCCESS', Reason: objection?.slice(0, LONGEST_REASON) };
  // As bytes, which get no Content-Type: the address is signed without one.
  const body = Buffer.from(JSON.stringify({ ...outcome, StackId, RequestId, LogicalResourceId, PhysicalResourceId }));
  for (let attempt = 1; ; attempt++) {
    try {
      const { ok, status } = await fetch(ResponseURL, { method: 'PUT', body, signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (!ok) throw new Error(`CloudFormation's bucket answered ${status}`);
      return;
    } catch (error) {
      if (attempt === MOST_ATTEMPTS) throw error;
      await backOff(attempt);
    }
  }
}
