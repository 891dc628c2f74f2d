import type { Host } from '../../host.ts';
import { type PacketExposure, preparePacketExposure } from '../exposure.ts';
import type { Traffic } from '../traffic.ts';
import { iptables } from './iptables.ts';
import { nftables } from './nftables.ts';
import { selectTraffic, type Treatment } from './select.ts';
import { requireStoppable } from './spare.ts';
import { isolateSsmApplications } from './ssm.ts';
import type { Firewall, Ruleset } from './terms.ts';

export const FIREWALL_TOOLS = ['ip', ['nft', 'iptables']];
export const RULES_VANISHED = 'something else deleted its firewall rules';

/** Has `preview` checked without installing it. `purpose` is a few letters. No rule may hold text of the user's. */
export async function openFirewall(host: Host, purpose: string, preview: Ruleset): Promise<Firewall> {
  const firewall = await (host.has('nft') ? nftables : iptables)(host, purpose, preview);
  return {
    counters: firewall.counters,
    async install(ruleset) {
      await firewall.install(ruleset);
      if (!(await firewall.counters())) throw new Error("The firewall reported success, but lacks the fault's rules.");
    },
  };
}

export async function prepareRules(
  host: Host,
  purpose: string,
  traffic: Traffic,
  treatment: Treatment,
): Promise<Pick<Firewall, 'counters'> & PacketExposure & { install(): Promise<void> }> {
  requireStoppable(host, traffic.matchers);
  const { owner } = traffic;
  const { install, counters } = await openFirewall(
    host,
    purpose,
    selectTraffic(host, traffic, treatment, owner?.preview),
  );
  return {
    ...preparePacketExposure(host, traffic),
    counters,
    async install() {
      const sockets = await owner?.isolate();
      const applications = await isolateSsmApplications(host, purpose, traffic.matchers, owner);
      await install(selectTraffic(host, traffic, treatment, sockets, applications));
    },
  };
}
