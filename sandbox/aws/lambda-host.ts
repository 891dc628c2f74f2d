import { randomUUID } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { arn, nameOf, REGION } from './account.ts';
import { credentialsFor } from './identity.ts';
import { type Environment, type Invocation, startEnvironment } from './lambda-environment.ts';
import { environmentPool } from './lambda-pool.ts';
import { AwsError } from './service.ts';
import type { Resource, Stack } from './stack.ts';

export type { Invocation };

export interface Functions {
  /** Takes a name or an ARN. */
  invoke(reference: string, event: unknown): Promise<Invocation>;
  /** Returns at once, and tries again after a failure. */
  invokeLater(reference: string, event: unknown): void;
  /** Ends the function's environments, and with them whatever it is doing. */
  crash(reference: string): void;
}

interface FunctionProperties {
  Code: { S3Bucket?: string; S3Key?: string };
  Handler: string;
  Role: string;
  Timeout?: number;
  MemorySize?: number;
  ReservedConcurrentExecutions?: number;
  Environment?: { Variables: Record<string, string> };
}

interface HostSettings {
  dir: string;
  secret: string;
  endpoint: string;
  /** Maps `bucket/key` to a function's folder. */
  files: Map<string, string>;
  onLog(line: string): void;
}

interface HostedFunction {
  invoke(json: string): Promise<Invocation>;
  crash(): void;
}

const RETRY_DELAYS_MS = [60_000, 120_000];
const MAX_PAYLOAD_BYTES = 6 * 1024 * 1024;
const MAX_ENVIRONMENT_BYTES = 4096;

export function hostFunctions(stack: Stack, settings: HostSettings): Functions {
  mkdirSync(join(settings.dir, 'logs'), { recursive: true });
  const resources = stack.all<FunctionProperties>('AWS::Lambda::Function');
  const hosted = new Map(resources.map((resource) => [resource.name, hostFunction(resource, settings)]));
  const configs = stack.all<{ FunctionName: string; MaximumRetryAttempts?: number }>('AWS::Lambda::EventInvokeConfig');

  function find(reference: string): HostedFunction {
    const found = hosted.get(nameOf(reference));
    if (!found) throw new AwsError('ResourceNotFoundException', `Function not found: ${reference}`, 404);
    return found;
  }

  return {
    invoke: async (reference, event) => find(reference).invoke(JSON.stringify(event)),
    invokeLater(reference, event) {
      const target = find(reference);
      const config = configs.find(({ properties }) => properties.FunctionName === nameOf(reference));
      const attempt = async ([delay, ...later]: number[]): Promise<void> => {
        const invocation = await target.invoke(JSON.stringify(event)).catch((error: unknown) => ({ error }));
        if ('error' in invocation && delay) setTimeout(attempt, delay, later);
      };
      void attempt(RETRY_DELAYS_MS.slice(0, config?.properties.MaximumRetryAttempts));
    },
    crash: (reference) => find(reference).crash(),
  };
}

function hostFunction(resource: Resource<FunctionProperties>, settings: HostSettings): HostedFunction {
  const { name, logicalId, properties } = resource;
  const { Timeout = 3, MemorySize = 128, ReservedConcurrentExecutions = 1000 } = properties;
  const logFile = createWriteStream(join(settings.dir, 'logs', `${logicalId}.log`), { flags: 'a' });
  const env = environmentOf(resource, settings);
  const busy = new Set<Environment>();
  const pool = environmentPool(start);
  let running = 0;

  function start(): Environment {
    const folder = settings.files.get(`${properties.Code.S3Bucket}/${properties.Code.S3Key}`) ?? '';
    const [module, exportName = ''] = properties.Handler.split('.');
    const files = ['mjs', 'js'].map((extension) => join(folder, `${module}.${extension}`));
    const file = files.find(existsSync) ?? join(folder, String(module));
    const log = (line: string): void => {
      logFile.write(`${line}\n`);
      settings.onLog(line);
    };
    const compileCache = join(settings.dir, 'compile-cache');
    return startEnvironment({ file, exportName, compileCache }, { env, memoryMb: MemorySize, log });
  }

  async function run(json: string): Promise<Invocation> {
    const environment = await pool.take();
    const context = {
      awsRequestId: randomUUID(),
      functionName: name,
      functionVersion: '$LATEST',
      invokedFunctionArn: arn('lambda', `function:${name}`),
      memoryLimitInMB: String(MemorySize),
    };
    const startedAt = Date.now();
    busy.add(environment);
    const invocation = await environment.run({ json, context, deadline: startedAt + Timeout * 1000 });
    busy.delete(environment);
    pool.giveBack(environment);
    const failure = 'error' in invocation ? ` Error: ${invocation.error.errorType}` : '';
    logFile.write(`REPORT ${new Date(startedAt).toISOString()} Duration: ${Date.now() - startedAt} ms${failure}\n`);
    return invocation;
  }

  return {
    async invoke(json) {
      if (Buffer.byteLength(json) > MAX_PAYLOAD_BYTES) {
        throw new AwsError('RequestTooLargeException', `A request must be under ${MAX_PAYLOAD_BYTES} bytes`, 413);
      }
      if (running >= ReservedConcurrentExecutions) throw new AwsError('TooManyRequestsException', 'Rate Exceeded', 429);
      running++;
      const invocation = await run(json).finally(() => running--);
      if ('error' in invocation || Buffer.byteLength(invocation.json) <= MAX_PAYLOAD_BYTES) return invocation;
      return { error: { errorType: 'Function.ResponseSizeTooLarge', errorMessage: 'The response is over 6 MB' } };
    },
    crash() {
      for (const environment of busy) environment.destroy();
    },
  };
}

function environmentOf(
  { name, properties }: Resource<FunctionProperties>,
  { secret, endpoint }: HostSettings,
): Record<string, string> {
  const variables = properties.Environment?.Variables ?? {};
  if (Buffer.byteLength(JSON.stringify(variables)) > MAX_ENVIRONMENT_BYTES) {
    throw new Error(`The environment of ${name} is over Lambda's limit of ${MAX_ENVIRONMENT_BYTES} bytes`);
  }
  const credentials = credentialsFor(secret, { role: nameOf(properties.Role), session: name });
  return {
    ...variables,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_SESSION_TOKEN: credentials.sessionToken ?? '',
    AWS_REGION: REGION,
    AWS_ENDPOINT_URL: endpoint,
    AWS_EC2_METADATA_DISABLED: 'true',
    // The user's own profile must not reach a function.
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_LAMBDA_FUNCTION_NAME: name,
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(properties.MemorySize ?? 128),
    AWS_LAMBDA_INITIALIZATION_TYPE: 'on-demand',
  };
}
