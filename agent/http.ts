import http from 'node:http';

export interface Reply {
  status: number;
  body: string;
  /** The server's clock, to the second, or NaN. */
  date: number;
}

export interface Request {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  timeoutMs: number;
}

/** TLS takes memory, so it is loaded only for a URL that needs it. */
export function clientFor(url: URL): typeof http {
  return url.protocol === 'https:' ? (process.getBuiltinModule('node:https') as unknown as typeof http) : http;
}

/** One exchange with the bucket. Node's global agents keep the connection alive. */
export function exchange(address: string, { method, headers, body, timeoutMs }: Request): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const url = new URL(address);
    const request = clientFor(url).request(url, { method, headers }, (response) => {
      let text = '';
      response.setEncoding('utf8').on('error', reject);
      response.on('data', (chunk: string) => {
        text += chunk;
      });
      response.on('end', () => {
        resolve({ status: response.statusCode ?? 0, body: text, date: Date.parse(response.headers.date ?? '') });
      });
    });
    const timer = setTimeout(() => request.destroy(new Error(`no answer within ${timeoutMs} ms`)), timeoutMs);
    request.on('error', reject).on('close', () => clearTimeout(timer));
    request.end(body);
  });
}
