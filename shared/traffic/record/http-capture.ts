import type { Tap } from '../../proxy/hooks.ts';
import type { RequestHead, ResponseHead } from '../../proxy/message.ts';
import { BodyCollector } from '../bodies.ts';
import { firstHeader, type HttpExchange } from '../calls.ts';

export const now = (): number => performance.timeOrigin + performance.now();

export interface CaptureOwner {
  /** False when there is no room, and the capture then keeps nothing more. */
  hold(bytes: number): boolean;
}

/** One exchange as it passes the proxy. */
export class HttpCapture implements Tap {
  readonly #at = now();
  readonly #request: RequestHead;
  readonly #owner: CaptureOwner;
  readonly #bodies: [BodyCollector, BodyCollector];
  readonly #ended: (whole: boolean) => void;
  #response: ResponseHead | undefined;
  #ms = 0;

  constructor(request: RequestHead, mostBodyBytes: number, owner: CaptureOwner, ended: (whole: boolean) => void) {
    this.#request = request;
    this.#owner = owner;
    this.#bodies = [new BodyCollector(mostBodyBytes), new BodyCollector(mostBodyBytes)];
    this.#ended = ended;
  }

  requestBody(data: Buffer): void {
    this.#collect(this.#bodies[0], data);
  }

  response(head: ResponseHead): void {
    this.#response = head;
  }

  responseBody(data: Buffer): void {
    this.#collect(this.#bodies[1], data);
  }

  end(complete: boolean): void {
    this.#ms = now() - this.#at;
    this.#ended(complete && Number(this.#response?.status) >= 200 && this.#request.method !== 'CONNECT');
  }

  /** Only after a whole exchange. */
  async exchange(): Promise<HttpExchange> {
    const { method, target, headers } = this.#request;
    const response = this.#response as ResponseHead;
    const host = (firstHeader(headers, 'host') ?? '').replace(/^.*@|[^\w.:[\]-]/g, '');
    return {
      at: this.#at,
      ms: this.#ms,
      request: {
        method,
        origin: `http://${host || 'unknown'}`,
        target: target[0] === '/' ? target : target.replace(/^(\w+:\/\/[^/?]*)?\/?/, '/'),
        headers,
        body: await this.#bodies[0].finish(headers),
      },
      response: {
        status: response.status,
        reason: response.reason,
        headers: response.headers,
        body: await this.#bodies[1].finish(response.headers),
      },
    };
  }

  #collect(body: BodyCollector, data: Buffer): void {
    if (!this.#owner.hold(data.length)) return;
    const expected = body.held + data.length;
    body.add(data);
    if (body.held < expected) this.#owner.hold(body.held - expected);
  }
}
