import { catalogue } from '../faults/catalogue.ts';
import type { HostFault } from '../faults/fault.ts';

/** What the launch and revert documents call. */
export const BASE_TOOLS: string[] = [
  'curl',
  'tar',
  'gzip',
  'flock',
  'setsid',
  'timeout',
  'sha256sum',
  'base64',
  'grep',
];

export function hostFaults(): HostFault[] {
  return catalogue.filter((fault) => fault.via === 'host');
}

export function allTools(): string[] {
  return [...new Set([...BASE_TOOLS, ...hostFaults().flatMap(({ tools }) => tools.flat())])];
}

/** Of each set of alternatives that the host has none of, the first. */
export function toolsLacking({ tools }: Pick<HostFault, 'tools'>, absent: string[]): string[] {
  return [...BASE_TOOLS, ...tools]
    .map((tool) => [tool].flat())
    .filter((alternatives) => alternatives.every((tool) => absent.includes(tool)))
    .flatMap((alternatives) => alternatives.slice(0, 1));
}

const UTIL_LINUX = { apt: 'util-linux', rpm: 'util-linux' };
const COREUTILS = { apt: 'coreutils', rpm: 'coreutils' };

/** Where a tool's package has another name. Null for one that Squall will not install. */
const PACKAGES: Record<string, { apt: string; rpm: string } | null> = {
  nft: { apt: 'nftables', rpm: 'nftables' },
  tc: { apt: 'iproute2', rpm: 'iproute-tc' },
  ip: { apt: 'iproute2', rpm: 'iproute' },
  ss: { apt: 'iproute2', rpm: 'iproute' },
  conntrack: { apt: 'conntrack', rpm: 'conntrack-tools' },
  find: { apt: 'findutils', rpm: 'findutils' },
  aws: { apt: 'awscli', rpm: 'awscli-2' },
  nm: { apt: 'binutils', rpm: 'binutils' },
  objdump: { apt: 'binutils', rpm: 'binutils' },
  modprobe: { apt: 'kmod', rpm: 'kmod' },
  ...Object.fromEntries(
    ['flock', 'setsid', 'fallocate', 'mountpoint', 'nsenter', 'setpriv'].map((tool) => [tool, UTIL_LINUX]),
  ),
  ...Object.fromEntries(['timeout', 'sha256sum', 'base64', 'dd', 'od'].map((tool) => [tool, COREUTILS])),
  systemctl: null,
};

export function packagesOf(tool: string): { apt: string; rpm: string } | null {
  const known = PACKAGES[tool];
  return known === undefined ? { apt: tool, rpm: tool } : known;
}
