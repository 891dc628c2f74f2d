import { arn, nameOf } from './account.ts';
import type { Functions } from './lambda-host.ts';
import { jsonRefusal, parseJson } from './protocols.ts';
import { AwsError, header, type Reply, type Service, unsupported } from './service.ts';

export function lambdaService(functions: Functions): Service {
  return {
    parse(request) {
      const reference = /^\/2015-03-31\/functions\/([^/]+)\/invocations$/.exec(request.path)?.[1];
      if (!reference) throw unsupported(`${request.method} ${request.path}`);
      const name = nameOf(decodeURIComponent(reference));
      const input = parseJson(request.body, 'InvalidRequestContentException');

      async function answer(): Promise<Reply> {
        const type = header(request, 'x-amz-invocation-type');
        if (type === 'DryRun') return { status: 204 };
        if (type === 'Event') {
          functions.invokeLater(name, input);
          return { status: 202 };
        }
        const invocation = await functions.invoke(name, input);
        if ('json' in invocation) return { status: 200, body: invocation.json };
        return {
          status: 200,
          headers: { 'x-amz-function-error': 'Unhandled' },
          body: JSON.stringify(invocation.error),
        };
      }
      const resources = [arn('lambda', `function:${name}`)];
      const parameters = { FunctionName: decodeURIComponent(reference), Payload: request.body.toString('base64') };
      return { action: 'InvokeFunction', operation: 'Invoke', input: parameters, resources, answer };
    },
    refuse: jsonRefusal,
    throttled: new AwsError('TooManyRequestsException', 'Rate Exceeded', 429),
  };
}
