import dns from 'node:dns';
import { enableCompileCache, flushCompileCache } from 'node:module';
import { pathToFileURL } from 'node:url';
import { parentPort, workerData } from 'node:worker_threads';
import { INTERNAL_HOST } from '../aws/account.ts';
import type { Invocation, WorkerSetup, WorkOrder } from '../aws/lambda-environment.ts';

const setup = workerData as WorkerSetup;

const lookup = dns.lookup;
dns.lookup = ((host: string, ...rest: unknown[]) =>
  Reflect.apply(lookup, dns, [host === INTERNAL_HOST ? '127.0.0.1' : host, ...rest])) as typeof lookup;

enableCompileCache(setup.compileCache);
const handler = (await import(pathToFileURL(setup.file).href))[setup.exportName];
flushCompileCache();
if (handler.length > 2) {
  throw Object.assign(new Error('Node 26 takes no callback handlers'), { name: 'Runtime.CallbackHandlerDeprecated' });
}

parentPort?.on('message', async ({ json, context, deadline }: WorkOrder) => {
  let invocation: Invocation;
  try {
    const getRemainingTimeInMillis = (): number => Math.max(0, deadline - Date.now());
    const result = await handler(JSON.parse(json), { ...context, getRemainingTimeInMillis });
    invocation = { json: JSON.stringify(result) ?? 'null' };
  } catch (thrown) {
    console.error(thrown);
    const { name, message } = thrown instanceof Error ? thrown : new Error(String(thrown));
    invocation = { error: { errorType: name, errorMessage: message } };
  }
  parentPort?.postMessage(invocation);
});
parentPort?.postMessage('ready');
