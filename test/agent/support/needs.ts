import { requirement, systemTools } from '../../support/system-tools.ts';

/** For `describe.runIf`. Hosts get cgroups of their own only when root starts them. */
export function canTestFaults(packages: Record<string, string> = {}) {
  const basics = { nft: 'nftables', 'stress-ng': 'stress-ng', curl: 'curl', ps: 'procps', tc: 'iproute2' };
  return requirement(process.getuid?.() === 0, 'root') && systemTools({ ...basics, ...packages });
}
