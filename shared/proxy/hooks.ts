import type { Socket } from 'node:net';
import type { Endpoint } from './endpoint.ts';
import type { RawHeaders, RequestHead, ResponseHead } from './message.ts';

export interface Answer {
  status: number;
  /** The proxy sets the headers that frame the body. */
  headers?: RawHeaders;
  body?: Buffer;
}

export interface Rewrite {
  /** Each takes the place of all headers of its name. Those that frame the message cannot be changed. */
  headers?: RawHeaders;
  /** In lower case. */
  removeHeaders?: string[];
  body?: Buffer;
}

export type RequestRewrite = Rewrite & { method?: string; target?: string };
export type ResponseRewrite = Rewrite & { status?: number };

/**
 * Sees what the client sent and what the server, or an `answer`, gave: before any rewrite, without chunk framing and
 * still compressed. Nothing waits for it, and it may keep the buffers.
 */
export interface Tap {
  /** The request was held back for this long. */
  delayed?(ms: number): void;
  requestBody?(data: Buffer): void;
  /** The final response only. */
  response?(head: ResponseHead): void;
  responseBody?(data: Buffer): void;
  /** Called once. `complete` is false when either message was cut short. */
  end?(complete: boolean): void;
}

/** What to do with one request. The delay comes first, and then the abort, the answer or the rewrites. */
export interface Decision {
  delayMs?: number;
  /** Resets the connection in place of sending the request on, or in place of returning its response. */
  abort?: 'request' | 'response';
  /** The server never sees the request. A function is called once the tap has had the whole body. */
  answer?: Answer | (() => Answer);
  request?: RequestRewrite;
  response?: ResponseRewrite;
  tap?: Tap;
}

/** Sees a connection that does not carry HTTP/1, or no longer does. */
export interface OpaqueTap {
  fromClient(data: Buffer): void;
  fromServer(data: Buffer): void;
  end(): void;
}

export interface Upstream extends Endpoint {
  /** The source address of the connection. */
  localAddress?: string;
}

export interface ProxyHooks {
  /**
   * Where a connection goes. Nothing in a request can change that. With no endpoint, a request that is not answered
   * gets status 502. Throwing resets the connection.
   */
  upstream(client: Socket): Upstream | undefined | Promise<Upstream | undefined>;
  /** Opens the connection to the server, if plain TCP will not do. It must allow half-open connections. */
  connect?(endpoint: Upstream): Socket;
  /** Undefined lets the request pass, and so does throwing. */
  decide(request: RequestHead, client: Socket): Decision | undefined;
  tapOpaque?(client: Socket, reason: 'opaque' | 'upgraded'): OpaqueTap | undefined;
}

export interface ProxyCounts {
  connections: number;
  requests: number;
  /** Connections that passed untouched because they were not HTTP/1, such as TLS. */
  opaque: number;
  upgraded: number;
  /** Messages that were refused: requests with status 400 or 431, responses with 502. */
  malformed: number;
  /** Connections that did not reach their server. */
  unreachable: number;
  hookErrors: number;
}

/** A caller's mistake must not cost live traffic. */
export function callHook<T>(counts: ProxyCounts, hook: () => T): T | undefined {
  try {
    return hook();
  } catch {
    counts.hookErrors++;
    return undefined;
  }
}
