import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { pipeline, Readable } from 'node:stream';
import type { Disruptions } from './disruptions.ts';
import { accessDenied, type CheckAccess, type Ruling } from './iam/access.ts';
import { callerOf } from './identity.ts';
import { isFormUpload, verifyFormUpload } from './post-policy.ts';
import { jsonRefusal } from './protocols.ts';
import { s3Refusal } from './s3.ts';
import { AwsError, type Reply, type Request, type Service, unsupported } from './service.ts';
import { readClaim, verifyRequest } from './signature.ts';

export interface RecordedCall extends Ruling {
  at: number;
  /** A function's name, or a person's. */
  caller: string;
  role?: string;
  service: string;
  action: string;
  operation?: string;
  resources: string[];
  /** Made by whoever held a presigned URL or form, in its signer's name. */
  presigned: boolean;
  input?: unknown;
  status: number;
}

export interface EndpointParts {
  secret: string;
  /** By the name that a signature gives each. */
  services: Map<string, Service>;
  disruptions: Disruptions;
  checkAccess: CheckAccess;
  record(call: RecordedCall): void;
}

const MAX_BODY_BYTES = 16 * 1024 * 1024;

/** Proves who is calling, then hands the request to the service that the signature names. */
export function signedRequests(parts: EndpointParts): (request: Request) => Promise<Reply> {
  return async (request) => {
    const signed = readClaim(request);
    const isForm = !signed && isFormUpload(request);
    const name = isForm ? 's3' : (signed?.service ?? '');
    const service = parts.services.get(name);
    const refuse = (error: unknown): Reply => (service?.refuse ?? unsignedRefusal(request))(asAwsError(error));
    try {
      const form = isForm ? await verifyFormUpload(parts.secret, request) : undefined;
      if (signed) verifyRequest(parts.secret, request, signed);
      const claim = signed ?? form;
      if (!claim) throw new AwsError('MissingAuthenticationToken', 'Forbidden', 403);
      if (!service) throw unsupported(`the service ${name}`);

      const caller = callerOf(claim.accessKeyId);
      const call = service.parse(request, caller);
      if (form) call.resources = call.resources.map((bucket) => `${bucket}/${form.key}`);
      const { action, operation, resources, input } = call;
      const ruling = await parts.checkAccess(caller, name, call);
      const summary = { at: Date.now(), caller: caller.name, role: caller.role, service: name, action, resources };
      const attempt = async (): Promise<Reply> => {
        if (ruling.denial) throw accessDenied(name, ruling.denial);
        await parts.disruptions.apply(summary, service);
        return call.answer();
      };
      const reply = await attempt().catch(refuse);
      const presigned = isForm || signed?.expiresSeconds !== undefined;
      if (name !== 'sandbox')
        parts.record({ ...summary, ...ruling, operation, presigned, input, status: reply.status });
      return reply;
    } catch (error) {
      return refuse(error);
    }
  };
}

export function listener(answer: (request: Request) => Promise<Reply>): RequestListener {
  return (incoming, response) => {
    readRequest(incoming)
      .then(answer)
      .catch((error) => jsonRefusal(asAwsError(error)))
      .then((reply) => send(response, reply))
      .catch((error) => response.destroy(error));
  };
}

async function readRequest(incoming: IncomingMessage): Promise<Request> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new AwsError('EntityTooLarge', 'The sandbox takes bodies of up to 16 MiB', 413);
    chunks.push(chunk);
  }
  const { method = 'GET', url = '/', headers } = incoming;
  const [path = '', ...query] = url.split('?');
  return { method, url, path, headers, query: new URLSearchParams(query.join('?')), body: Buffer.concat(chunks) };
}

function send(response: ServerResponse, { status, headers = {}, body }: Reply): void {
  response.statusCode = status;
  for (const [name, value] of Object.entries(headers)) {
    if (value !== undefined && name !== 'connection' && name !== 'transfer-encoding') response.setHeader(name, value);
  }
  if (body instanceof Readable) pipeline(body, response, () => {});
  else response.end(body);
}

function unsignedRefusal({ path }: Request): Service['refuse'] {
  return path === '/' || /^\/(restapis|sandbox)\//.test(path) ? jsonRefusal : s3Refusal;
}

function asAwsError(error: unknown): AwsError {
  if (error instanceof AwsError) return error;
  console.error(error);
  return new AwsError('InternalFailure', String(error), 500);
}
