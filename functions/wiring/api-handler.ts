import { gzipSync } from 'node:zlib';
import type { APIGatewayProxyEventV2WithIAMAuthorizer, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import { type ApiError, type RouteName, routes } from '../../shared/api/routes.ts';
import type { Log } from '../../shared/ports/clock.ts';
import { type Handler, lambdaHandler } from './handler.ts';

type Request = APIGatewayProxyEventV2WithIAMAuthorizer;

interface Reply {
  status: number;
  body: unknown;
}

type Serve = (call: { route: RouteName; input: unknown; callerArn: string }) => Promise<Reply>;

const COMPRESS_ABOVE = 32 * 1024;
const MOST_REPLY_BYTES = 6_000_000;

const ROUTE_BY_KEY = new Map(
  Object.entries(routes).map(([name, { method, path }]) => [`${method} ${path}`, name as RouteName]),
);

function refusal(status: number, code: string, message: string): Reply {
  return { status, body: { code, message } satisfies ApiError };
}

function bodyFields({ body, isBase64Encoded }: Request): object | undefined {
  if (!body) return {};
  try {
    const fields = JSON.parse(isBase64Encoded ? Buffer.from(body, 'base64').toString() : body);
    return fields && typeof fields === 'object' && !Array.isArray(fields) ? fields : undefined;
  } catch {
    return undefined;
  }
}

async function answer(serve: Serve, request: Request): Promise<Reply> {
  const route = ROUTE_BY_KEY.get(request.routeKey);
  if (!route) return refusal(404, 'not-found', `There is no route ${request.routeKey}.`);
  const callerArn = request.requestContext.authorizer?.iam?.userArn;
  if (!callerArn) return refusal(403, 'forbidden', 'The request carries no identity that AWS verified.');
  const fields = bodyFields(request);
  if (!fields) return refusal(400, 'bad-request', 'The body must be a JSON object.');
  // The path comes last: it is what IAM allowed, so no field may replace it.
  return serve({ route, callerArn, input: { ...request.queryStringParameters, ...fields, ...request.pathParameters } });
}

/** A run on 1,000 targets adds half a megabyte with each step, and the time to send that is worth saving too. */
export function gatewayReply({ status, body }: Reply, acceptEncoding = ''): APIGatewayProxyStructuredResultV2 {
  const json = JSON.stringify(body);
  const headers = { 'content-type': 'application/json' };
  if (json.length <= COMPRESS_ABOVE) return { statusCode: status, headers, body: json };
  const reply = acceptEncoding.includes('gzip')
    ? {
        headers: { ...headers, 'content-encoding': 'gzip' },
        body: gzipSync(json, { level: 2 }).toString('base64'),
        isBase64Encoded: true,
      }
    : { headers, body: json };
  if (Buffer.byteLength(JSON.stringify(reply)) <= MOST_REPLY_BYTES) return { statusCode: status, ...reply };
  const message = 'The answer is over the 6 MB that Lambda can send. Ask for a smaller page, or accept gzip.';
  return gatewayReply(refusal(413, 'too-large', message));
}

export function apiHandler(log: Log, serve: Serve): Handler<Request, APIGatewayProxyStructuredResultV2> {
  return lambdaHandler(log, async (request) =>
    gatewayReply(await answer(serve, request), request.headers?.['accept-encoding']),
  );
}
