import { PROBE_SOURCE_PORTS } from '../../../protocol/probes.ts';
import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import { sh } from '../../shell.ts';
import type { Direction } from '../matchers.ts';

/** The bit by which the firewall chooses a packet, or for arriving packets their connection. */
export const CHOSEN = 0x1000;
const FILTERS_NEEDED = 3;
/** PROBE_SOURCE_PORTS is an aligned range that ends at 65535, so its first port is also its mask. */
const PROBE_PORT = `match u16 ${PROBE_SOURCE_PORTS[0]} 0x${PROBE_SOURCE_PORTS[0].toString(16)}`;
const PROBE_REQUESTS = [`match u8 0x45 0xff at 0 ${PROBE_PORT} at 20`, `match u8 0x60 0xf0 at 0 ${PROBE_PORT} at 40`];
/** Below the numbers that tc hands out by itself, and far from those that people choose. */
const LAST_PREFERENCE = 21331;

/** Filters that lead some packets of one interface through a queue, and back. Its root qdisc is never touched. */
export interface Detour {
  device: string;
  side: 'ingress' | 'egress';
  filters: string[];
}

export interface PlacedDetour extends Detour {
  first: number;
  /** The interface has no clsact qdisc to hold the filters yet. */
  bare: boolean;
}

/** `probesOnly` preserves the marks of all other arriving packets, which on `lo` may belong to a transparent proxy. */
export function detourOf(device: string, direction: Direction, queue: string, probesOnly = false): Detour {
  const chosen = `match mark ${CHOSEN} 0x${CHOSEN.toString(16)}`;
  const redirect = `action mirred egress redirect dev ${queue}`;
  if (direction === 'out') return { device, side: 'egress', filters: [`${chosen} ${redirect}`] };
  // The firewall has not seen an arriving packet yet, so the packet borrows its connection's mark for a moment.
  const filters = (probesOnly ? PROBE_REQUESTS : ['match u32 0 0']).flatMap((packets) => [
    `${packets} action connmark continue`,
    `${probesOnly ? `${packets} ` : ''}${chosen} action skbedit mark 0 pipe ${redirect}`,
    `${packets} action skbedit mark 0 continue`,
  ]);
  return { device, side: 'ingress', filters };
}

export async function placeDetour(host: Host, detour: Detour, qdiscs: string[]): Promise<PlacedDetour> {
  const { device, side } = detour;
  const refuse = (why: string): never => {
    throw new Refusal(
      'unsupported',
      `${device} has ${why}, which Squall will not disturb. Use network-loss or http-delay.`,
    );
  };
  const own = qdiscs.filter((line) => line.includes(` dev ${device} `));
  if (own.some((line) => line.startsWith('qdisc ingress '))) refuse('an ingress qdisc');
  if (own.some((line) => line.includes('gress_block '))) refuse('filters that it shares with other interfaces');
  const bare = !own.some((line) => line.startsWith('qdisc clsact '));
  const show = async (...where: string[]): Promise<string> =>
    (await host.run(['tc', 'filter', 'show', 'dev', device, ...where])).stdout;
  const theirs = bare ? '' : await show(side);
  const classifying = own.some((line) => !/^qdisc (clsact |\S+ 0: )/.test(line)) ? await show() : '';
  if (/ fw |^\s+mark 0x/m.test(theirs + classifying)) refuse('tc filters that go by packet marks');
  const first =
    Math.min(LAST_PREFERENCE, ...(theirs.match(/(?<= pref )\d+/g) ?? []).map(Number)) -
    Math.max(FILTERS_NEEDED, detour.filters.length);
  if (first < 1) refuse(`an ${side} filter that must run first`);
  return { ...detour, first, bare };
}

export function addFilters({ device, side, filters }: Detour, first: number): string[] {
  return filters.map(
    (filter, index) => `filter add dev ${device} ${side} pref ${first + index} protocol all u32 ${filter}`,
  );
}

export function deleteFilters({ device, side, filters, first }: PlacedDetour): string[] {
  return filters.map((_, index) => `filter del dev ${device} ${side} pref ${first + index}`);
}

/** Journals the detours' undo, and gives the tc commands that make them. */
export function openDetours(host: Host, detours: PlacedDetour[]): string[] {
  const bare = [...new Set(detours.filter((one) => one.bare).map(({ device }) => device))];
  // An interface that has gone took its filters along.
  const isGone = (device: string): ReturnType<typeof sh> =>
    sh`{ links=$(ip -o link show) && case $links in *": "${device}[:@]*) false ;; esac; }`;
  for (const device of bare) {
    // It stays if someone else has hung a filter on it meanwhile.
    const filters = sh`$(tc filter show dev ${device} ingress; tc filter show dev ${device} egress)`;
    host.journal({
      what: `the clsact qdisc of ${device}`,
      undo: sh`[ -n "${filters}" ] || tc qdisc del dev ${device} clsact`,
      gone: sh`qdiscs=$(tc qdisc show dev ${device}) && case $qdiscs in *clsact*) [ -n "${filters}" ] ;; esac || ${isGone(device)}`,
    });
  }
  for (const detour of detours) {
    const { device, side, filters, first } = detour;
    const ours = ` pref (${filters.map((_, index) => first + index).join('|')}) `;
    host.journal({
      what: `the ${side} filters of ${device}`,
      undo: sh`printf '%s\n' ${deleteFilters(detour)} | tc -force -batch -`,
      gone: sh`filters=$(tc filter show dev ${device} ${side}) && ! echo "$filters" | grep -qE ${ours} || ${isGone(device)}`,
    });
  }
  return [
    ...bare.map((device) => `qdisc add dev ${device} clsact`),
    ...detours.flatMap((one) => addFilters(one, one.first)),
  ];
}
