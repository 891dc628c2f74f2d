// Node's own binding of llhttp, which node:http is built on and @types/node leaves out.
declare module 'node:_http_common' {
  export const methods: string[];
  export class HTTPParser {
    static REQUEST: number;
    static RESPONSE: number;
    static kOnHeaders: number;
    static kOnHeadersComplete: number;
    static kOnBody: number;
    static kOnMessageComplete: number;
    [callback: number]: unknown;
    initialize(type: number, resource: object, maxHeaderBytes: number): void;
    /** The bytes read, which fall short only after an upgrade. */
    execute(data: Buffer): number | NodeJS.ErrnoException;
    finish(): NodeJS.ErrnoException | undefined;
    close(): void;
  }
}
