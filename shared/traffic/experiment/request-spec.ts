import * as z from 'zod';
import { HEADER_NAME } from '../../proxy/message.ts';

/** Secrets come only from here, or a template could send any of the host's parameters to a URL of its choice. */
export const SECRET_PARAMETER = /^\/squall\/replay\/[\w-][\w./-]{0,200}$/;
export const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----/;

const READ_METHODS = ['GET', 'HEAD', 'OPTIONS'];
const METHOD_OVERRIDE = /^(_method|[$_]httpmethod|x[-_](http[-_])?method([-_]override)?)$/i;

const headerName = z.string().regex(HEADER_NAME);

/** An HTTP request that a template defines, as a guard or as generated traffic. It holds no secret value. */
export const requestSpecSchema = z.strictObject({
  url: z.string().regex(/^https?:\/\//i),
  method: z.string().optional(),
  /** By lower-case name. */
  headers: z.record(headerName, z.string()).optional(),
  body: z.string().optional(),
  /** PEM text, a Parameter Store name or an absolute path on the host. */
  ca: z.string().optional(),
  /** Parameter Store names, by lower-case header name. */
  secrets: z.record(headerName, z.string().regex(SECRET_PARAMETER)).optional(),
  statuses: z.array(z.int()).optional(),
});
export type RequestSpec = z.infer<typeof requestSpecSchema>;

/** `fields` are the request's headers and query parameters, with which frameworks let a client override `method`. */
export function isWriteMethod(method: string, fields: [name: string, value: string][]): boolean {
  const overrides = fields.flatMap(([name, value]) => (METHOD_OVERRIDE.test(name) ? value : []));
  return [method, ...overrides].some((candidate) => candidate && !READ_METHODS.includes(candidate.toUpperCase()));
}

export function isWriteRequest({ url, method = 'GET', headers, secrets }: RequestSpec): boolean {
  const query = new URLSearchParams(/\?([^#]*)/.exec(url)?.[1]);
  return isWriteMethod(method, [...Object.entries({ ...headers, ...secrets }), ...query]);
}

/** Omits the query, which may be secret. */
export function formatRequest({ url, method = 'GET' }: RequestSpec): string {
  return `${method} ${url.replace(/[?#].*/, '')}`;
}
