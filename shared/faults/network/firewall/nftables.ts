import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import { sh } from '../../shell.ts';
import { type Firewall, type Ruleset, render } from './terms.ts';

/** One word a line, because a single argument can hold only so much. */
function definition(name: string, { chains, hooks, reroute, declarations = '' }: Ruleset): string[] {
  // Outgoing packets come to these rules last, so that the host's own firewall and NAT see them unchanged.
  const output = `${reroute ? 'route' : 'filter'} hook output priority ${reroute === 'early' ? -310 : 200}`;
  const body = Object.entries(chains).flatMap(([chain, rules]) => {
    const hook = Object.entries(hooks).find(([, first]) => first === chain)?.[0];
    const type = hook === 'output' ? output : `filter hook ${hook} priority -10`;
    return [
      `chain ${chain.replace(/^(in|out)put$|^forward$/, 'on_$&')} {`,
      hook ? `type ${type}` : '',
      ...render(rules, 'nft'),
      '}',
    ];
  });
  const counters = new Set(body.join('\n').match(/(?<=counter name ")\w+/g));
  const lines = [
    `table inet ${name} {`,
    ...[...counters].map((one) => `counter ${one} {}`),
    declarations,
    ...body,
    '}',
  ];
  return lines.map((line) => `${line}\n`);
}

export function getTableName({ stepName }: Host, purpose: string): string {
  return `squall_${purpose}_${stepName.replace(/\W/g, '_')}`;
}

export async function nftables(host: Host, purpose: string, preview: Ruleset): Promise<Firewall> {
  const name = getTableName(host, purpose);
  const check = await host.run(['nft', '--check', ...definition(name, preview)], { mayFail: true });
  if (check.code !== 0) {
    const cause = check.stderr.trim().split('\n').slice(0, 2).join(' ').replace(/\s+/g, ' ').slice(0, 300);
    throw new Refusal('unsupported', `This host's nftables or kernel refuses the fault's rules: ${cause}`);
  }
  const tables = async (): Promise<string[]> => (await host.run(['nft', 'list', 'tables'])).stdout.split('\n');
  const line = `table inet ${name}`;
  await host.snapshot({ name: 'firewall', read: tables, ours: (one) => one === line });
  return {
    async install(ruleset) {
      host.journal({
        what: `nftables ${line}`,
        undo: sh`nft delete table inet ${name}`,
        gone: sh`tables=$(nft list tables) && case $tables in *${name}*) false ;; esac`,
      });
      await host.run(['nft', ...definition(name, ruleset)]);
    },
    async counters() {
      const listed = await host.run(['nft', 'list', 'counters', 'table', 'inet', name], { mayFail: true });
      if (listed.code !== 0 && (await tables()).includes(line)) {
        throw new Error(`nft cannot read the counters: ${listed.stderr}`);
      }
      const found = [...listed.stdout.matchAll(/counter (\w+) \{\s*packets (\d+)/g)];
      if (found.length === 0) return undefined;
      return Object.fromEntries(found.map(([, counter, packets]) => [counter, Number(packets)]));
    },
  };
}
