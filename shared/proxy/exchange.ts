import { type Answer, callHook, type Decision, type ProxyCounts, type Tap } from './hooks.ts';
import {
  expectsContinue,
  isBodiless,
  isChunked,
  type RawHeaders,
  type RequestHead,
  type ResponseHead,
  requestText,
  responseText,
} from './message.ts';
import { answerTo, type Outgoing, rewriteRequest, rewriteResponse, withConnection } from './rewrite.ts';
import type { Writer } from './writer.ts';

const CONTINUE = 'HTTP/1.1 100 Continue\r\n\r\n';

/** One request and its response. Both are written afresh from what was parsed, so each side reads what we read. */
export class Exchange {
  readonly request: RequestHead;
  readonly decision: Decision;
  /** The method that the server was sent, once it has been. */
  sentMethod: string | undefined;
  requestEnded = false;
  responseBegun = false;
  responseEnded = false;
  /** Whether the connection ends with this exchange. */
  last: boolean;
  readonly #toClient: Writer;
  readonly #counts: ProxyCounts;
  // Each is set only while the original body is being passed on.
  #requestBodyTo: Writer | undefined;
  #responseBodyTo: Writer | undefined;
  #answer: Decision['answer'];

  constructor(request: RequestHead, last: boolean, decision: Decision, toClient: Writer, counts: ProxyCounts) {
    this.request = request;
    this.last = last;
    this.decision = decision;
    this.#toClient = toClient;
    this.#counts = counts;
  }

  sendTo(server: Writer): void {
    const { request: rewrite } = this.decision;
    const { head, body }: Outgoing<RequestHead> = rewrite
      ? rewriteRequest(this.request, rewrite)
      : { head: this.request };
    this.sentMethod = head.method;
    server.head(requestText(head), isChunked(head.headers));
    if (!body) this.#requestBodyTo = server;
    else {
      server.body(body);
      this.#inviteBody();
    }
  }

  /** The answer follows the request's last byte, so that the connection stays in step. */
  answerWith(answer: Answer | (() => Answer)): void {
    this.#answer = answer;
    this.#inviteBody();
  }

  requestBody(data: Buffer): void {
    this.#requestBodyTo?.body(data);
    this.show('requestBody', data);
  }

  endRequest(trailers: RawHeaders): void {
    this.#requestBodyTo?.end(trailers);
    this.requestEnded = true;
    const given = this.#answer;
    if (!given) return;
    const answer = (typeof given === 'function' ? callHook(this.#counts, given) : given) ?? { status: 502 };
    const { head, body } = answerTo(this.request.method, answer);
    this.show('response', head);
    this.show('responseBody', body);
    this.#respond({ head: this.request.version === '1.0' ? withConnection(head, 'keep-alive') : head, body });
    this.responseEnded = true;
  }

  beginResponse(head: ResponseHead): void {
    const { decision, request, sentMethod = request.method } = this;
    this.show('response', head);
    const rewrite = decision.response ?? (sentMethod === request.method ? undefined : {});
    this.#respond(rewrite ? rewriteResponse(head, rewrite, request.method, sentMethod) : { head });
  }

  responseBody(data: Buffer): void {
    this.#responseBodyTo?.body(data);
    this.show('responseBody', data);
  }

  endResponse(trailers: RawHeaders): void {
    this.#responseBodyTo?.end(trailers);
    this.responseEnded = true;
  }

  show<Event extends keyof Tap>(event: Event, value: Parameters<Required<Tap>[Event]>[0]): void {
    const { tap } = this.decision;
    if (tap) callHook(this.#counts, () => tap[event]?.(value as never));
  }

  #inviteBody(): void {
    if (expectsContinue(this.request)) this.#toClient.head(CONTINUE);
  }

  #respond({ head, body }: Outgoing<ResponseHead>): void {
    const chunked = !body && isChunked(head.headers) && !isBodiless(this.request.method, head.status);
    this.responseBegun = true;
    this.#toClient.head(responseText(this.last ? withConnection(head, 'close') : head), chunked);
    if (body) this.#toClient.body(body);
    else this.#responseBodyTo = this.#toClient;
  }
}
