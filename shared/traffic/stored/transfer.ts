import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { UploadForm } from '../../ports/leases.ts';

const SILENCE_MS = 15_000;
const TRIES = 3;

/** Reads and writes objects by their signed links. */
export class Transfer {
  readonly #through: string | undefined;

  /** `through` is where to connect, when that is not where the links say. */
  constructor(through?: string) {
    this.#through = through;
  }

  download(url: string): Promise<Buffer> {
    return this.#send(url);
  }

  /** `name` goes under the form's prefix. */
  async upload({ url, fields }: UploadForm, name: string, content: Buffer | string): Promise<void> {
    const form = new FormData();
    const key = (fields.key ?? '').replace('${filename}', () => name);
    for (const [field, value] of Object.entries({ ...fields, key })) form.append(field, value);
    form.append('file', new Blob([content as Buffer<ArrayBuffer> | string]));
    const encoded = new Response(form);
    const type = encoded.headers.get('content-type') ?? '';
    await this.#send(url, { type, bytes: Buffer.from(await encoded.arrayBuffer()) });
  }

  async #send(address: string, body?: { type: string; bytes: Buffer }): Promise<Buffer> {
    const { host, pathname, search } = new URL(address);
    const server = new URL(this.#through ?? address);
    const options = {
      method: body ? 'POST' : 'GET',
      path: pathname + search,
      headers: { host, ...(body && { 'content-type': body.type }) },
      timeout: SILENCE_MS,
    };
    for (let tries = 1; ; tries++) {
      try {
        const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
          const request = (server.protocol === 'https:' ? https : http).request(server, options, resolve);
          request.on('error', reject).on('timeout', () => request.destroy(new Error('no answer')));
          request.end(body?.bytes);
        });
        const bytes = await buffer(response);
        if (Number(response.statusCode) < 300) return bytes;
        throw new Error(`status ${response.statusCode} ${/<Code>(\w+)/.exec(bytes.toString())?.[1] ?? ''}`.trim());
      } catch (cause) {
        // The link is a credential, so it stays out of the message.
        if (tries === TRIES) throw new Error(`S3 at ${host} failed: ${(cause as Error).message}`, { cause });
        await sleep(200 * tries);
      }
    }
  }
}
