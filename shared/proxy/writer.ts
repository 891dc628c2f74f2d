import type { Socket } from 'node:net';
import { headerBlock, type RawHeaders } from './message.ts';

// Below this, copying a body beside its head costs less than a second write.
const COPIED_BYTES = 4096;

/** Gathers the parts of messages, so that what came in one read leaves in one write. */
export class Writer {
  readonly #socket: Socket;
  #text = '';
  #chunked = false;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  head(text: string, chunked = false): void {
    this.#text += text;
    this.#chunked = chunked;
  }

  body(data: Buffer): void {
    if (this.#chunked) this.#text += `${data.length.toString(16)}\r\n`;
    if (data.length <= COPIED_BYTES) this.#text += data.toString('latin1');
    else {
      if (!this.#socket.writableCorked) this.#socket.cork();
      this.#writeText();
      this.#socket.write(data);
    }
    if (this.#chunked) this.#text += '\r\n';
  }

  end(trailers: RawHeaders): void {
    if (this.#chunked) this.#text += `0\r\n${headerBlock(trailers)}`;
  }

  flush(): void {
    this.#writeText();
    if (this.#socket.writableCorked) this.#socket.uncork();
  }

  #writeText(): void {
    if (this.#text && this.#socket.writable) this.#socket.write(this.#text, 'latin1');
    this.#text = '';
  }
}
