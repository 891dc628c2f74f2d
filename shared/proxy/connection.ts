import { connect, type Socket } from 'node:net';
import type { Endpoint } from './endpoint.ts';
import { Exchange } from './exchange.ts';
import { callHook, type ProxyCounts, type ProxyHooks } from './hooks.ts';
import { isFramedPlainly, type RequestHead, type ResponseHead, responseText, switchesProtocol } from './message.ts';
import { isHttp1, type Part, Reader } from './reader.ts';
import { answerTo, withConnection } from './rewrite.ts';
import { reset, tunnel } from './tunnel.ts';
import { Writer } from './writer.ts';

/** First bytes that could still become a request line are taken for another protocol after this long. */
const SNIFF_MS = 1000;
/** When draining, a client that is about to send another request gets this long. */
const IDLE_GRACE_MS = 250;
/** Closing with unread input would reset the connection and could lose the last response. */
const LINGER_MS = 1000;
const PASS = {};

interface Server {
  socket: Socket;
  reader: Reader<ResponseHead>;
  writer: Writer;
}

/**
 * A client's connection, and the one to the server that serves it alone. It has one exchange at a time, so
 * pipelined requests wait their turn and a response can reach no other request.
 */
export class Connection {
  readonly #client: Socket;
  readonly #endpoint: Endpoint | undefined;
  readonly #hooks: ProxyHooks;
  readonly #counts: ProxyCounts;
  readonly #reader = new Reader<RequestHead>();
  readonly #writer: Writer;
  #unread: Buffer[] = [];
  #state: 'sniffing' | 'http' | 'tunnel' | 'closed' = 'sniffing';
  #server: Server | undefined;
  #exchange: Exchange | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** Ends the delay, while there is one. */
  #release: (() => void) | undefined;
  #draining = false;

  constructor(client: Socket, endpoint: Endpoint | undefined, hooks: ProxyHooks, counts: ProxyCounts) {
    this.#client = client;
    this.#endpoint = endpoint;
    this.#hooks = hooks;
    this.#counts = counts;
    this.#writer = new Writer(client);
    client.on('data', (data: Buffer) => {
      if (this.#state !== 'closed') this.#unread.push(data);
      this.#advance();
    });
    client.on('end', () => this.#advance()).on('drain', () => this.#advance());
    client.on('close', () => {
      this.#stop();
      this.#reader.close();
    });
    // At once, because in some protocols the server speaks first.
    this.#connect();
    client.resume();
  }

  /** Ends any delay, and closes after the exchange under way or the next one. */
  drain(): void {
    this.#draining = true;
    if (this.#exchange && !this.#exchange.responseBegun) this.#exchange.last = true;
    this.#release?.();
    // Timers run before sockets are read, so after a stall a request may be waiting unseen.
    const lookLater = (): void => void setTimeout(() => setImmediate(closeIfIdle), IDLE_GRACE_MS);
    const closeIfIdle = (): void => {
      if (this.#state === 'tunnel' || this.#state === 'closed') return;
      if (this.#exchange || this.#unread.length > 0) lookLater();
      else this.#close();
    };
    lookLater();
  }

  #connect(): Server | undefined {
    if (!this.#endpoint) return undefined;
    const socket =
      this.#hooks.connect?.(this.#endpoint) ?? connect({ ...this.#endpoint, noDelay: true, allowHalfOpen: true });
    const reader = new Reader<ResponseHead>(() => this.#exchange?.sentMethod ?? 'GET');
    const server = { socket, reader, writer: new Writer(socket) };
    let connected = false;
    socket.once('connect', () => {
      connected = true;
    });
    socket.on('data', (data: Buffer) => this.#fromServer(server, data)).on('drain', () => this.#advance());
    socket.on('end', () => this.#serverGone(server, false)).on('close', () => reader.close());
    socket.on('error', () => {
      if (!connected) this.#counts.unreachable++;
      this.#serverGone(server, true);
    });
    this.#server = server;
    return server;
  }

  /** Does all that can be done with the input so far, and reads more only when there is room for it. */
  #advance(): void {
    if (this.#state === 'sniffing') this.#sniff();
    while (this.#state === 'http' && this.#step());
    if (this.#state !== 'http') return;
    const client = this.#client;
    this.#writer.flush();
    this.#server?.writer.flush();
    if (this.#unread.length > 0) client.pause();
    else if (client.isPaused()) client.resume();
    const socket = this.#server?.socket;
    if (client.writableNeedDrain) socket?.pause();
    else if (socket?.isPaused()) socket.resume();
  }

  #sniff(): void {
    if (this.#unread.length > 1) this.#unread = [Buffer.concat(this.#unread)];
    const [start] = this.#unread;
    const http = start && isHttp1(start);
    clearTimeout(this.#timer);
    if (http) this.#state = 'http';
    else if (!start && this.#client.readableEnded) this.#close();
    else if (http === false || this.#client.readableEnded) this.#tunnel('opaque');
    else if (start) this.#timer = setTimeout(() => this.#tunnel('opaque'), SNIFF_MS);
  }

  /** False when it has to wait. */
  #step(): boolean {
    const exchange = this.#exchange;
    if (exchange?.requestEnded && exchange.responseEnded) {
      this.#exchange = undefined;
      exchange.show('end', true);
      if (exchange.last) this.#close();
      return true;
    }
    if (this.#release) return false;
    const { parts } = this.#reader;
    if (this.#client.readableEnded && parts.length === 0 && this.#unread.length === 0) {
      if (!exchange?.requestEnded) this.#close();
      else if (this.#server?.socket.writable) {
        this.#server.writer.flush();
        this.#server.socket.end();
      }
      return false;
    }
    if (exchange?.requestEnded) return false;
    if (exchange ? this.#server?.socket.writableNeedDrain : this.#client.writableNeedDrain) return false;
    const part = parts.shift();
    if (part) this.#fromClient(part);
    else {
      const data = this.#unread.shift();
      if (!data) return false;
      const rest = this.#reader.read(data);
      if (rest) this.#unread.unshift(rest);
    }
    return true;
  }

  #fromClient(part: Part<RequestHead>): void {
    if (part.kind === 'body') this.#exchange?.requestBody(part.data);
    else if (part.kind === 'end') this.#exchange?.endRequest(part.trailers);
    else if (part.kind === 'error') this.#refuse(part.tooLarge ? 431 : 400);
    else if (isFramedPlainly(part.head)) this.#begin(part.head, part.keepAlive);
    else this.#refuse(400);
  }

  #begin(head: RequestHead, keepAlive: boolean): void {
    this.#counts.requests++;
    const decision = callHook(this.#counts, () => this.#hooks.decide(head, this.#client));
    const exchange = new Exchange(head, !keepAlive || this.#draining, decision ?? PASS, this.#writer, this.#counts);
    this.#exchange = exchange;
    if (decision?.delayMs && !this.#draining) {
      const heldAt = performance.now();
      this.#release = () => {
        clearTimeout(this.#timer);
        this.#release = undefined;
        exchange.show('delayed', performance.now() - heldAt);
        this.#dispatch(exchange);
        this.#advance();
      };
      this.#timer = setTimeout(this.#release, decision.delayMs);
    } else this.#dispatch(exchange);
  }

  #dispatch(exchange: Exchange): void {
    const { abort, answer } = exchange.decision;
    if (abort === 'request') this.#reset();
    else if (answer) exchange.answerWith(answer);
    else {
      const server = this.#server ?? this.#connect();
      if (server) exchange.sendTo(server.writer);
      else exchange.answerWith({ status: 502 });
    }
  }

  #fromServer(server: Server, data: Buffer): void {
    const exchange = this.#exchange;
    if (server !== this.#server) return;
    if (this.#state === 'sniffing') this.#tunnel('opaque', data);
    // Bytes that answer no request must never be taken for the next one's response.
    else if (!exchange?.sentMethod || exchange.responseEnded) this.#serverGone(server, false);
    else this.#relay(server, exchange, server.reader.read(data));
  }

  #relay(server: Server, exchange: Exchange, rest?: Buffer): void {
    for (const part of server.reader.parts.splice(0)) {
      if (this.#state !== 'http') return;
      if (exchange.responseEnded) exchange.last = true;
      else if (part.kind === 'error') this.#refuse(502);
      else if (part.kind === 'body') exchange.responseBody(part.data);
      else if (part.kind === 'head') this.#responseHead(exchange, part.head, part.keepAlive, rest);
      else if (exchange.responseBegun) exchange.endResponse(part.trailers);
    }
    this.#advance();
  }

  #responseHead(exchange: Exchange, head: ResponseHead, keepAlive: boolean, rest?: Buffer): void {
    const switches = switchesProtocol(exchange.sentMethod ?? '', head.status);
    if (head.status < 200 && !switches) this.#writer.head(responseText(head));
    else if (exchange.decision.abort) {
      exchange.show('response', head);
      this.#reset();
    } else if (switches) {
      this.#writer.head(responseText(head));
      this.#exchange = undefined;
      exchange.show('response', head);
      exchange.show('end', true);
      this.#tunnel('upgraded', rest);
    } else {
      // llhttp takes a response to HEAD that has no length for one that ends at the close.
      exchange.last ||= !keepAlive && exchange.sentMethod !== 'HEAD';
      exchange.beginResponse(head);
    }
  }

  #serverGone(server: Server, failed: boolean): void {
    const exchange = this.#exchange;
    if (server !== this.#server || this.#state === 'tunnel') return;
    if (exchange && !exchange.sentMethod) {
      // The server tired of waiting during a delay or an answer, so the next request gets a new connection.
      this.#server = undefined;
      server.socket.destroy();
    } else if (failed && !exchange?.responseEnded) this.#reset();
    else {
      if (exchange && !exchange.responseEnded) {
        exchange.last = true;
        server.reader.finish();
        this.#relay(server, exchange);
      }
      this.#close();
    }
  }

  #tunnel(why: 'opaque' | 'upgraded', fromServer?: Buffer): void {
    const server = this.#server;
    clearTimeout(this.#timer);
    this.#counts[why]++;
    if (server) {
      this.#state = 'tunnel';
      this.#writer.flush();
      const tap = callHook(this.#counts, () => this.#hooks.tapOpaque?.(this.#client, why));
      const client = { socket: this.#client, unread: this.#unread };
      tunnel(client, { socket: server.socket, unread: fromServer ? [fromServer] : [] }, this.#counts, tap);
    } else this.#reset();
  }

  #refuse(status: number): void {
    this.#counts.malformed++;
    const { head } = answerTo('GET', { status });
    if (this.#exchange?.responseBegun) this.#reset();
    else {
      this.#writer.head(responseText(withConnection(head, 'close')));
      this.#close();
    }
  }

  #close(): void {
    if (this.#state === 'closed') return;
    const client = this.#client;
    this.#writer.flush();
    this.#stop();
    client.resume().end(() => setTimeout(() => client.destroy(), this.#draining ? 0 : LINGER_MS).unref());
  }

  #reset(): void {
    this.#writer.flush();
    this.#stop();
    reset(this.#client);
  }

  #stop(): void {
    // A tunnel may still hold the client's last bytes.
    if (this.#state === 'tunnel' && this.#client.readableEnded) this.#server?.socket.destroySoon();
    else this.#server?.socket.destroy();
    clearTimeout(this.#timer);
    this.#exchange?.show('end', false);
    this.#state = 'closed';
    this.#server = this.#exchange = this.#release = undefined;
    this.#unread = [];
  }
}
