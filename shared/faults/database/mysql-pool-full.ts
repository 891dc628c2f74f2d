import * as z from 'zod';
import { attempt, count, durationBetween, Invalid, MINUTE, port } from '../../units/index.ts';
import { markPending } from '../exposure.ts';
import { hostFault, type Measurement, Refusal } from '../fault.ts';
import type { Child } from '../host.ts';
import { readCredentials } from './credentials.ts';
import type { HolderLine, HolderOrder, HolderState } from './holder-protocol.ts';

const located = z.strictObject({ name: z.string(), host: z.string(), port, credentials: z.string() });

/** A template gives a name, and the control plane replaces it with what the policy says of that database. */
const database = z
  .unknown()
  .meta({ type: 'string' })
  .transform((input, context) =>
    attempt(context, () => {
      const found = typeof input === 'string' ? input : located.safeParse(input).data;
      if (found) return found;
      throw new Invalid('a database is given by its name', 'Name one of "databases" in squall.yaml.');
    }),
  );

function linesOf(holder: Child): HolderLine[] {
  return [...holder.output().matchAll(/^(\{"(?:limit|problem)".*\})\n/gm)].map(([, line = '']) => JSON.parse(line));
}

export const mysqlPoolFull = hostFault({
  type: 'mysql-pool-full',
  family: 'database',
  summary: "Holds a MySQL or MariaDB server's connections until only a few are left for everyone else.",
  args: z.strictObject({
    'target-db': database.describe('The name of one of "databases" in squall.yaml.'),
    'max-connections': count(0, 100_000)
      .prefault(0)
      .describe('How many connections all other clients may have together, 0 to 100000. None of theirs is closed.'),
    'pool-wait-timeout': durationBetween(100, 5 * MINUTE)
      .prefault('10s')
      .describe('How long Squall waits for the server to give a connection or answer before it lets go, 100ms to 5m.'),
  }),
  disruption: 9,
  claims: ['database'],
  tools: ['aws'],
  async setup(host, { 'target-db': db, 'max-connections': leave, 'pool-wait-timeout': waitMs }) {
    if (typeof db === 'string') throw new Refusal('bad-plan', `The plan does not say where the database ${db} is.`);
    const credentials = await readCredentials(host, db.credentials);
    const order: HolderOrder = { ...credentials, host: db.host, port: db.port, leave, waitMs };
    let holder: Child;
    let fullest: HolderState | undefined;
    return {
      asked: `${leave} connections of ${db.name} left for others`,
      async inject() {
        // Spared, so that a network fault of the same step cannot keep the server from seeing the sockets close.
        holder = await host.start({ role: 'mysql-holder', input: `${JSON.stringify(order)}\n`, spared: true });
      },
      async verify(): Promise<Measurement> {
        let vanished = holder.exit() && `the holder ${holder.exit()}`;
        for (const line of linesOf(holder)) {
          if ('problem' in line) vanished = line.problem;
          else if (line.held >= (fullest?.held ?? 1)) fullest = line;
        }
        if (!fullest) {
          // The server's limit is not known yet.
          const exposure = markPending({ affected: 0, eligible: 0, unit: 'connections' }, vanished ? 0 : 1);
          return { proven: false, measured: vanished ?? 'still opening connections', exposure, vanished };
        }
        const { limit, held, others } = fullest;
        const measured = `${limit - held} connections of ${db.name} left for others, who had ${others}; ${held} of ${limit} held`;
        // What other clients hold beyond max-connections is just as unavailable to a new client.
        const eligible = limit - leave;
        const affected = Math.min(eligible, held + Math.max(0, others - leave));
        return { proven: true, measured, exposure: { affected, eligible, unit: 'connections' }, vanished };
      },
    };
  },
});
