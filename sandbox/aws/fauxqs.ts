import type { DatabaseSync } from 'node:sqlite';
import { type BuildAppOptions, buildApp } from 'fauxqs';
import { REGION } from './account.ts';
import type { Reply, Request } from './service.ts';
import { FAST_WRITES } from './state.ts';

type Stores = NonNullable<BuildAppOptions['stores']>;
type Persistence = NonNullable<Stores['sqsStore']['persistence']>;

export interface Fauxqs extends Stores {
  send(request: Pick<Request, 'method' | 'url' | 'headers' | 'body'>): Promise<Reply>;
}

/** fauxqs exports its stores' types alone, and its own starter, which adds persistence, binds every address. */
async function construct<T>(file: string, name: string, ...parameters: unknown[]): Promise<T> {
  const module = await import(new URL(file, import.meta.resolve('fauxqs')).href);
  return new module[name](...parameters);
}

/** S3, SQS and SNS, kept on disk and called in process. */
export async function openFauxqs(dir: string): Promise<Fauxqs> {
  const stores: Stores = {
    sqsStore: await construct('sqs/sqsStore.js', 'SqsStore'),
    snsStore: await construct('sns/snsStore.js', 'SnsStore'),
    s3Store: await construct('s3/s3Store.js', 'S3Store'),
  };
  const persistence = await construct<Persistence>('persistence.js', 'PersistenceManager', dir);
  (persistence as unknown as { db: DatabaseSync }).db.exec(FAST_WRITES);
  persistence.load(stores.sqsStore, stores.snsStore, stores.s3Store);
  for (const store of [...Object.values(stores), ...stores.sqsStore.allQueues()]) store.persistence = persistence;

  const app = buildApp({ logger: false, defaultRegion: REGION, stores });
  await app.ready();
  return {
    ...stores,
    async send({ method, url, headers, body }) {
      const { 'transfer-encoding': _, 'content-length': __, ...kept } = headers;
      // fauxqs would take the first label of a dotted host for a bucket.
      const request = { method: method as 'GET', url, payload: body, headers: { ...kept, host: 'localhost' } };
      const response = await app.inject({ ...request, validate: false });
      return { status: response.statusCode, headers: response.headers, body: response.rawPayload };
    },
  };
}
