import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import { sh } from '../../shell.ts';
import { type Firewall, OWN, type Ruleset, render } from './terms.ts';

function hasIpv6(host: Host): boolean {
  return host.read('/proc/sys/net/ipv6/conf/all/disable_ipv6') !== undefined;
}

const program = (version: 4 | 6): string => (version === 4 ? 'iptables' : 'ip6tables');

/** One transaction for iptables-restore. Declaring a chain creates it, or empties it if it is there. */
function transaction(prefix: string, { table, chains }: Ruleset, commands: string[]): string {
  const declared = Object.keys(chains).map((chain) => `:${OWN}${chain} - [0:0]`);
  return [`*${table ?? 'filter'}`, ...declared, ...commands, 'COMMIT', ''].join('\n').replaceAll(OWN, prefix);
}

function creation(prefix: string, ruleset: Ruleset, version: 4 | 6): string {
  const rules = Object.entries(ruleset.chains).flatMap(([chain, own]) =>
    render(own, 'iptables', version).map((rule) => `-A ${OWN}${chain} ${rule}`),
  );
  // Rules in `security` accept packets, so they must follow the host's own.
  const add = ruleset.table === 'security' ? '-A' : '-I';
  const jumps = Object.entries(ruleset.hooks).map(([hook, chain]) => `${add} ${hook.toUpperCase()} -j ${OWN}${chain}`);
  return transaction(prefix, ruleset, [...rules, ...jumps]);
}

export async function iptables(host: Host, purpose: string, preview: Ruleset): Promise<Firewall> {
  // A chain's name has at most 28 characters.
  const prefix = `squall_${purpose}_${host.stepName.replace(/\W/g, '').slice(-6)}_`;
  const table = preview.table ?? 'filter';
  const versions: (4 | 6)[] = hasIpv6(host) ? [4, 6] : [4];
  for (const version of versions) {
    const restore = `${program(version)}-restore`;
    if (!host.has(restore)) throw new Refusal('missing-tool', `This host has neither nft nor ${restore}. Install one.`);
    // Only a real transaction asks the kernel, so it is made in a network namespace that ends with it.
    const input = creation(prefix, preview, version);
    const { code, stderr } = await host.run(['unshare', '--net', restore, '-w'], { input, mayFail: true });
    if (code !== 0)
      throw new Refusal('unsupported', `This host's ${restore} refuses the fault's rules: ${stderr.trim()}`);
  }
  const saved = async (...flags: string[]): Promise<string[]> => {
    const each = versions.map((version) => host.run([`${program(version)}-save`, ...flags]));
    return (await Promise.all(each)).map(({ stdout }) => stdout);
  };
  const lines = (text: string[]): string[] =>
    text.flatMap((one) => one.split('\n')).filter((line) => line.includes(prefix));
  await host.snapshot({ name: 'firewall', read: async () => lines(await saved()), ours: () => true });
  return {
    async install(ruleset) {
      const removal = Object.keys(ruleset.chains).map((chain) => `-X ${OWN}${chain}`);
      for (const version of versions) {
        const tool = program(version);
        const hooks = Object.entries(ruleset.hooks).map(([hook, chain]) => `${hook.toUpperCase()}:${prefix}${chain}`);
        host.journal({
          what: `the ${tool} chains ${prefix}*`,
          undo: sh`for hook in ${hooks}; do while ${tool} -w -t ${table} -D "\${hook%:*}" -j "\${hook#*:}"; do :; done; done
            printf %s ${transaction(prefix, ruleset, removal)} | ${tool}-restore -w --noflush`,
          gone: sh`rules=$(${tool}-save) && case $rules in *${prefix}*) false ;; esac`,
        });
        await host.run([`${tool}-restore`, '-w', '--noflush'], { input: creation(prefix, ruleset, version) });
      }
    },
    async counters() {
      const each = await saved('-c', '-t', table);
      if (!each.every((text) => text.includes(` -j ${prefix}`))) return undefined;
      const counters: Record<string, number> = {};
      for (const line of lines(each)) {
        const [, packets, name] = /^\[(\d+):.* --comment "?count:(\w+)/.exec(line) ?? [];
        if (name) counters[name] = (counters[name] ?? 0) + Number(packets);
      }
      return counters;
    },
  };
}
