import { randomUUID } from 'node:crypto';
import type { APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import { ACCOUNT, arn, nameOf } from './account.ts';
import type { Caller } from './identity.ts';
import type { Functions, Invocation } from './lambda-host.ts';
import { jsonReply } from './protocols.ts';
import { AwsError, type Reply, type Request, type Service } from './service.ts';
import type { Stack } from './stack.ts';

interface Route {
  key: string;
  pattern: RegExp;
  functionArn: string;
  iam: boolean;
}

const PREFIX = /^\/restapis\/([^/]+)/;

/** An HTTP API with Lambda proxy integrations, in payload format 2.0. */
export function apiGatewayService(stack: Stack, functions: Functions): Service {
  const integrations = stack.all<{ IntegrationUri: string }>('AWS::ApiGatewayV2::Integration');
  const routes = stack
    .all<{ RouteKey: string; Target: string; AuthorizationType?: string }>('AWS::ApiGatewayV2::Route')
    .map(({ properties: { RouteKey, Target, AuthorizationType } }) => ({
      key: RouteKey,
      pattern: new RegExp(`^${RouteKey.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`),
      functionArn: integrations.find(({ name }) => name === nameOf(Target))?.properties.IntegrationUri ?? '',
      iam: AuthorizationType === 'AWS_IAM',
    }))
    // The most specific route wins.
    .sort((a, b) => a.key.split('{').length - b.key.split('{').length);

  return {
    parse(request, caller) {
      const path = request.path.replace(PREFIX, '');
      const route = routes.find(({ pattern }) => pattern.test(`${request.method} ${path}`));
      if (!route) throw new AwsError('NotFound', 'Not Found', 404);
      return {
        action: 'Invoke',
        resources: [arn('execute-api', `${PREFIX.exec(request.path)?.[1]}/$default/${request.method}${path}`)],
        answer: async () => replyOf(await functions.invoke(route.functionArn, eventOf(request, path, route, caller))),
      };
    },
    refuse: ({ message, status }) => jsonReply({ message }, status),
    throttled: new AwsError('TooManyRequests', 'Too Many Requests', 429),
  };
}

function eventOf({ method, url, query, headers, body }: Request, path: string, route: Route, caller: Caller): object {
  const parameters = Object.entries(route.pattern.exec(`${method} ${path}`)?.groups ?? {});
  const queries = [...query.keys()].map((name) => [name, query.getAll(name).join(',')]);
  const iam = { accessKey: caller.accessKeyId, accountId: ACCOUNT, userArn: caller.arn, userId: caller.accessKeyId };
  const isText = /^(text\/|application\/json)/.test(headers['content-type'] ?? '');
  return {
    version: '2.0',
    routeKey: route.key,
    rawPath: path,
    rawQueryString: url.split('?')[1] ?? '',
    headers,
    queryStringParameters: queries.length > 0 ? Object.fromEntries(queries) : undefined,
    pathParameters:
      parameters.length > 0
        ? Object.fromEntries(parameters.map(([name, value]) => [name, decodeURIComponent(value)]))
        : undefined,
    requestContext: {
      accountId: ACCOUNT,
      authorizer: route.iam ? { iam } : undefined,
      http: { method, path, protocol: 'HTTP/1.1', sourceIp: '127.0.0.1', userAgent: headers['user-agent'] ?? '' },
      requestId: randomUUID(),
      routeKey: route.key,
      stage: '$default',
      timeEpoch: Date.now(),
    },
    body: body.length > 0 ? body.toString(isText ? 'utf8' : 'base64') : undefined,
    isBase64Encoded: body.length > 0 && !isText,
  };
}

function replyOf(invocation: Invocation): Reply {
  if ('error' in invocation) return jsonReply({ message: 'Internal Server Error' }, 500);
  const result = JSON.parse(invocation.json) as APIGatewayProxyStructuredResultV2 | null;
  if (!result?.statusCode) return jsonReply(result);
  const body = Buffer.from(result.body ?? '', result.isBase64Encoded ? 'base64' : 'utf8');
  return { status: result.statusCode, headers: result.headers as Record<string, string>, body };
}
