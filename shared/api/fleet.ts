import * as z from 'zod';
import { confine } from '../governance/teams.ts';
import { inspectHosts } from '../hosts/inspect.ts';
import { engageKillSwitch, releaseKillSwitch } from '../run/kill-switch.ts';
import { releaseHost } from '../run/quarantine.ts';
import { listHosts, readStatus } from '../run/status.ts';
import { OPT_IN_TAG, OPT_IN_VALUES } from '../targets/rules.ts';
import { type Handlers, handler, name, reason } from './handler.ts';

const NO_REASON = 'No reason was given';

export const fleetHandlers: Handlers<'status' | 'kill' | 'releaseKill' | 'listHosts' | 'inspectHosts' | 'releaseHost'> =
  {
    status: handler({}, (s) => readStatus(s)),

    // Confined or not, any operator may stop everything: only starting again is another team's business.
    kill: handler({ reason }, (s, input, by) => engageKillSwitch(s, { by, reason: input.reason || NO_REASON })),

    releaseKill: handler({ reason }, async (s, input, by) => {
      confine(s.policy, by, [undefined]);
      return { released: await releaseKillSwitch(s, { by, reason: input.reason || NO_REASON }) };
    }),

    listHosts: handler({ app: name.optional() }, async (s, { app }) => ({ hosts: await listHosts(s, app) })),

    inspectHosts: handler({ ids: z.array(name).max(200), fresh: z.boolean().default(false) }, async (s, input) => {
      const optedIn = (await s.fleet.byId(input.ids)).filter(
        ({ state, tags }) => state === 'running' && OPT_IN_VALUES.includes(tags[OPT_IN_TAG] ?? ''),
      );
      return {
        hosts: await inspectHosts(
          s,
          optedIn.map(({ id }) => id),
          input.fresh,
        ),
      };
    }),

    releaseHost: handler({ id: name, reason }, async (s, input, by) => {
      const [host] = /^i-[0-9a-f]+$/.test(input.id) ? await s.fleet.byId([input.id]) : [];
      confine(s.policy, by, [host?.tags.app]);
      return { released: await releaseHost(s, input.id, { by, reason: input.reason || NO_REASON }) };
    }),
  };
