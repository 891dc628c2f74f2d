import type { Connection, ConnectionOptions, RowDataPacket } from 'mysql2/promise';
import { createConnection } from 'mysql2/promise';
import { readOrder } from '../role-order.ts';
import type { HolderOrder, HolderState } from './holder-protocol.ts';

const LOOK_EVERY_MS = 50;
const OPENED_AT_ONCE = 16;
/** If this host dies without closing its sockets, the server drops them after this long, not after its own 8 hours. */
const IDLE_LIMIT_S = 15;
const PING_EVERY_MS = 5000;
const SERVER_FULL = 'ER_CON_COUNT_ERROR';

/** Only the code is passed on: the server's own messages name the user. */
function codeOf(error: unknown): string {
  return String((error as { code?: string }).code ?? 'no error code');
}

class Holder {
  readonly #order: HolderOrder;
  readonly #held = new Set<Connection>();
  #pingedAt = performance.now();
  #answeredAt = performance.now();
  #said = '';

  constructor(order: HolderOrder) {
    this.#order = order;
  }

  /** Returns only when it cannot go on. */
  async hold(): Promise<string> {
    const { waitMs } = this.#order;
    for (;;) {
      try {
        const problem = await this.#adjust();
        if (problem) return problem;
      } catch (error) {
        const code = codeOf(error);
        if (code === 'ER_ACCESS_DENIED_ERROR') return 'the server refused the credentials';
        if (performance.now() - this.#answeredAt > waitMs) {
          return `the server gave no connection or answer within pool-wait-timeout (${code})`;
        }
      }
      await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
    }
  }

  async #adjust(): Promise<string | undefined> {
    const { leave } = this.#order;
    if (this.#held.size === 0) await this.#open();
    for (;;) {
      const { limit, accountLimit, connected } = await this.#look();
      const wanted = limit - leave;
      if (wanted < 1) return `the server allows ${limit} connections, so max-connections must be below that`;
      if (accountLimit > 0 && accountLimit < wanted) {
        return `the account may open ${accountLimit} connections, and ${wanted} are needed. Raise its MAX_USER_CONNECTIONS`;
      }
      // Never past the limit: a privileged account would take the place that is kept for an administrator.
      const change = Math.min(wanted - this.#held.size, limit - connected);
      if (change < 0) this.#drop([...this.#held].at(-1));
      if (change > 0) {
        const opening = Array.from({ length: Math.min(change, OPENED_AT_ONCE) }, () => this.#open());
        const failures = (await Promise.allSettled(opening)).filter((one) => one.status === 'rejected');
        const failure = failures.find(({ reason }) => codeOf(reason) !== SERVER_FULL);
        if (failure) throw failure.reason;
      }
      if (change === 0) this.#say({ limit, held: this.#held.size, others: Math.max(0, connected - this.#held.size) });
      this.#answeredAt = performance.now();
      this.#keepAlive();
      if (change <= 0) return undefined;
    }
  }

  async #open(): Promise<void> {
    const { host, port, user, password, ca, waitMs } = this.#order;
    const ssl: ConnectionOptions['ssl'] = ca === undefined ? undefined : { ca, verifyIdentity: true };
    const connection = await createConnection({ host, port, user, password, ssl, connectTimeout: waitMs });
    this.#held.add(connection);
    connection.on('error', () => this.#drop(connection));
    await this.#ask(connection, `SET SESSION wait_timeout = ${IDLE_LIMIT_S}`);
  }

  async #look(): Promise<{ limit: number; accountLimit: number; connected: number }> {
    const [connection] = this.#held;
    if (!connection) throw Object.assign(new Error(), { code: 'PROTOCOL_CONNECTION_LOST' });
    const limits = await this.#ask(connection, 'SELECT @@max_connections AS server, @@max_user_connections AS account');
    const status = await this.#ask(connection, "SHOW GLOBAL STATUS LIKE 'Threads_connected'");
    return { limit: Number(limits?.server), accountLimit: Number(limits?.account), connected: Number(status?.Value) };
  }

  async #ask(connection: Connection, sql: string): Promise<RowDataPacket | undefined> {
    try {
      const [rows] = await connection.query<RowDataPacket[]>({ sql, timeout: this.#order.waitMs });
      return rows[0];
    } catch (error) {
      this.#drop(connection);
      throw error;
    }
  }

  #keepAlive(): void {
    if (performance.now() - this.#pingedAt < PING_EVERY_MS) return;
    this.#pingedAt = performance.now();
    for (const connection of this.#held) connection.ping().catch(() => this.#drop(connection));
  }

  #drop(connection: Connection | undefined): void {
    if (connection && this.#held.delete(connection)) connection.destroy();
  }

  #say(state: HolderState): void {
    const line = JSON.stringify(state);
    if (line !== this.#said) console.log(line);
    this.#said = line;
  }
}

/** The agent's role `mysql-holder`. Exiting closes every connection. */
export async function holdConnections(): Promise<void> {
  const problem = await new Holder(await readOrder<HolderOrder>()).hold();
  console.log(JSON.stringify({ problem }));
}
