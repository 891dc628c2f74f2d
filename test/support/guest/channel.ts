import { once } from 'node:events';
import { connect, createServer, type ListenOptions, type Server, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';

interface Frame {
  /** The connection. A heartbeat has none. */
  id?: string;
  open?: string;
  data?: string;
  end?: true;
  close?: true;
}

const HEARTBEAT_INTERVAL_MS = 1000;

/** Carries any number of connections to Unix sockets, both ways, over the guest's one serial port. */
export class Channel {
  /** Resolves once the other side has sent a frame. */
  readonly connected: Promise<true>;
  /** The other side's wall clock when it sent its latest frame. */
  peerTimeMs = 0;
  readonly #output: Writable;
  readonly #side: string;
  readonly #sockets = new Map<string, Socket>();
  readonly #servers: Server[] = [];
  #opened = 0;

  constructor(side: 'inside' | 'outside', input: Readable, output: Writable) {
    this.#side = side;
    this.#output = output;
    const lines = createInterface({ input });
    this.connected = once(lines, 'line').then(() => true);
    lines.on('line', (line) => {
      const { id = '', sentAtMs, ...frame } = JSON.parse(line) as Frame & { sentAtMs: number };
      this.peerTimeMs = sentAtMs;
      if (frame.open) this.#carry(id, connect({ path: frame.open, allowHalfOpen: true }));
      const socket = this.#sockets.get(id);
      if (frame.data) socket?.write(Buffer.from(frame.data, 'base64'));
      if (frame.end) socket?.end();
      if (frame.close) socket?.destroySoon();
    });
  }

  /** Keeps the other side's `peerTimeMs` current while no connection is in use. */
  startHeartbeat(): void {
    this.#send({});
    setInterval(() => this.#send({}), HEARTBEAT_INTERVAL_MS);
  }

  /** Leads connections on this side to the socket at `path` on the other. */
  async lead(path: string, from: ListenOptions = { path }): Promise<void> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      const id = `${this.#side}-${this.#opened++}`;
      this.#send({ id, open: path });
      this.#carry(id, socket);
    });
    this.#servers.push(server);
    await once(server.listen(from), 'listening');
  }

  close(): void {
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets.values()) socket.destroy();
  }

  #send(frame: Frame): void {
    this.#output.write(`${JSON.stringify({ ...frame, sentAtMs: Date.now() })}\n`);
  }

  #carry(id: string, socket: Socket): void {
    this.#sockets.set(id, socket);
    socket.on('data', (chunk) => this.#send({ id, data: chunk.toString('base64') }));
    socket.on('end', () => this.#send({ id, end: true }));
    socket.on('error', () => {});
    socket.on('close', () => {
      this.#sockets.delete(id);
      this.#send({ id, close: true });
    });
  }
}
