export const LENGTH_HEADERS = ['content-length', 'transfer-encoding'];
/** They say where a message or its connection ends, so only the proxy may write them. */
export const FRAMING_HEADERS = [...LENGTH_HEADERS, 'connection', 'upgrade', 'expect'];
export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** Names and values in turn, in the order and letter case in which they came. Each character is one byte. */
export type RawHeaders = string[];

export interface RequestHead {
  method: string;
  /** As on the request line: usually the path and the query. */
  target: string;
  version: string;
  headers: RawHeaders;
}

export interface ResponseHead {
  status: number;
  reason: string;
  version: string;
  headers: RawHeaders;
}

/** Every value of a header, given its name in lower case. */
export function headerValues(headers: RawHeaders, name: string): string[] {
  const values: string[] = [];
  for (let at = 0; at < headers.length; at += 2) {
    const found = headers[at] as string;
    if (found.length === name.length && found.toLowerCase() === name) values.push(headers[at + 1] as string);
  }
  return values;
}

export function withoutHeaders(headers: RawHeaders, names: string[]): RawHeaders {
  return headers.filter((_, at) => !names.includes((headers[at - (at % 2)] as string).toLowerCase()));
}

export function isChunked(headers: RawHeaders): boolean {
  const last = headerValues(headers, 'transfer-encoding').at(-1);
  return last !== undefined && /(^|,)[ \t]*chunked$/i.test(last);
}

export function expectsContinue({ headers, version }: RequestHead): boolean {
  return version === '1.1' && headerValues(headers, 'expect').some((value) => value.toLowerCase() === '100-continue');
}

/** Such a response ends with its head, whatever its headers say. */
export function isBodiless(method: string, status: number): boolean {
  return method === 'HEAD' || status < 200 || status === 204 || status === 304;
}

/** After such a response the connection no longer carries HTTP. */
export function switchesProtocol(method: string, status: number): boolean {
  return status === 101 || (method === 'CONNECT' && status >= 200 && status < 300);
}

export function headerBlock(headers: RawHeaders): string {
  let text = '';
  for (let at = 0; at < headers.length; at += 2) text += `${headers[at]}: ${headers[at + 1]}\r\n`;
  return `${text}\r\n`;
}

export function requestText({ method, target, version, headers }: RequestHead): string {
  return `${method} ${target} HTTP/${version}\r\n${headerBlock(headers)}`;
}

export function responseText({ status, reason, version, headers }: ResponseHead): string {
  return `HTTP/${version} ${status} ${reason}\r\n${headerBlock(headers)}`;
}

/** False for a request whose end another parser might see elsewhere, although llhttp takes it. */
export function isFramedPlainly({ headers, version }: RequestHead): boolean {
  if (version !== '1.1' && version !== '1.0') return false;
  const codings = headerValues(headers, 'transfer-encoding').length;
  if (codings === 0) return true;
  return codings === 1 && version === '1.1' && isChunked(headers) && !headerValues(headers, 'content-length').length;
}
