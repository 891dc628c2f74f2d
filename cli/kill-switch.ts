import type { Calls } from '../shared/api/routes.ts';
import { awsSettings } from './aws-settings.ts';
import { type Connection, explainAwsError } from './connect.ts';
import { messageOf } from './errors.ts';
import { note } from './output.ts';

export type Killed = Calls['kill']['output'] & { via: 'api' | 'lambda' };

/** Pulling the switch twice does no harm, so a slow API is not waited for. */
const API_PATIENCE = { attempts: 1, timeoutMs: 3000 };

export async function killDirectly(functionName: string, reason?: string): Promise<Killed> {
  const { invokeKill } = await import('../shared/aws/invoke-kill.ts');
  try {
    return { ...(await invokeKill(awsSettings(), functionName, { reason })), via: 'lambda' };
  } catch (error) {
    throw explainAwsError(error);
  }
}

/** Through the API, which knows who asks, or else through the kill function. */
export async function pullKillSwitch({ call, outputs }: Connection, reason?: string): Promise<Killed> {
  try {
    return { ...(await call('kill', { reason }, API_PATIENCE)), via: 'api' };
  } catch (error) {
    if (!outputs.KillFunctionName) throw error;
    note(`${messageOf(error)} Invoking the kill function directly.`);
    return killDirectly(outputs.KillFunctionName, reason);
  }
}
