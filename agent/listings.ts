export type Run = (argv: string[]) => Promise<string>;

export interface Listing {
  name: string;
  /** Finds, in a command, a tool that can change this part of the host. */
  touchedBy: RegExp;
  read(run: Run): Promise<string[]>;
  /** The words that a command must have had to add this line. */
  marks(line: string): string[];
  /** Whether a fault pushed this line out, given those that came. */
  displaced?(line: string, came: string[], said: (words: string[]) => boolean): boolean;
}

const NOISE =
  / (refcnt|direct_packets_stat|seed|expires) \S+| (linkdown|dead)\b| ?\[\d+:\d+\]|^#.*| counter packets \d+ bytes \d+/g;
export const wordsOf = (text: string): string[] => text.split(/[\s;"'{}=,]+/).filter(Boolean);
/** The nftables tables that a text names, as `family/name`. The words alone would not do: `ip` and `filter` are in most rules. */
export const tablesIn = (text: string): string[] =>
  [...text.matchAll(/\b(?:table|chain|rule|set|element) (ip6?|inet|arp|bridge|netdev) ([\w.-]+)/g)].map(
    ([, family, name]) => `${family}/${name}`,
  );

export const linesOf = (text: string): string[] =>
  text
    .split('\n')
    .map((line) => line.replace(NOISE, '').trim())
    .filter(Boolean);

async function listAll(run: Run, commands: string[]): Promise<string[]> {
  return (await Promise.all(commands.map((command) => run(command.split(' '))))).flatMap(linesOf);
}

/** Each rule with its table. A table of Squall's stands for all that it holds. */
function nftRules(lines: string[]): string[] {
  let table = '';
  return lines.flatMap((line) => {
    if (!line.startsWith('table ')) return line === '}' || table.includes('squall') ? [] : `${table}: ${line}`;
    table = line.replace(' {', '');
    return table;
  });
}

export const LISTINGS: Listing[] = [
  {
    name: 'nftables',
    touchedBy: /(^|\s)nft\s/,
    read: async (run) => nftRules(await listAll(run, ['nft --stateless --terse list ruleset'])),
    marks: (line) => [...tablesIn(line).slice(0, 1), ...wordsOf(line.replace(/^table \S+ \S+/, ''))],
  },
  ...['iptables', 'ip6tables'].map((tool) => ({
    name: tool,
    touchedBy: new RegExp(`(^|\\s)${tool}(-restore)?\\s`),
    read: (run: Run) => listAll(run, [`${tool}-save`]),
    // Only what names one of Squall's chains, since the built-in ones appear with a table's first use.
    marks: (line: string) => line.match(/squall[\w.-]*/gi) ?? [],
  })),
  {
    name: 'qdiscs',
    touchedBy: /(^|\s)tc\s/,
    read: (run) => listAll(run, ['tc qdisc show']),
    marks(line) {
      const [, kind = '', handle = '', , device = ''] = line.split(' ');
      // The kernel chooses these handles.
      return /^(0|8\w{3}|ffff):$/.test(handle) ? [device, kind] : [device, kind, handle];
    },
    // Deleting a fault's root qdisc brings back the kernel's default, not the tuned one that was there.
    displaced(line, came, said) {
      const device = line.split(' ')[4] ?? '';
      const successors = came.filter((other) => other.split(' ')[4] === device);
      return said([device]) && successors.length > 0 && successors.every((other) => other.split(' ')[2] === '0:');
    },
  },
  {
    name: 'routes',
    touchedBy: /(^|\s)ip( -\S+)* (route|rule|-batch)\s/,
    read: (run) => listAll(run, ['ip -o route show table all', 'ip rule']),
    marks: (line) => line.match(/^\d+(?=:\s)|(?<=^([a-z]+ )?)(default|[\da-f]*[.:][\da-f.:/]+)(?= |$)/g) ?? [],
  },
];
