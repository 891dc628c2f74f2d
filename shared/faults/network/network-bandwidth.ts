import { durationBetween, Invalid, plain, SECOND, scalar, within } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { withMatchers } from './matchers.ts';
import { prepareShaping, SHAPING } from './shaping/shaper.ts';

const EXAMPLE = 'a rate such as 10Mbit/s or 500kB/s';
const PREFIXES = ['', 'k', 'M', 'G'];
/** A jumbo frame must fit, or it would never leave. */
const LEAST_BURST_BYTES = 9216;
const SHORTEST_WINDOW_MS = 1000;

/** Bits a second. `bps` is refused in lower case, because to tc and Chaos Mesh it means bytes. */
export function parseBitRate(typed: string): number {
  const [, amount, prefix = '', binary, unit] = /^(\d+(?:\.\d+)?) ?(?:([kmg])(i)?)?(\S+)$/i.exec(plain(typed)) ?? [];
  const power = ' kmg'.indexOf(prefix.toLowerCase() || ' ');
  const scaled = Number(amount) * (binary ? 1024 : 1000) ** power;
  if (/^bits?(\/s|ps)?$/i.test(unit ?? '') || (/^b(ps|\/s)$/.test(unit ?? '') && /[KMG]/.test(prefix))) return scaled;
  if (/^B(ps|\/s)$/.test(unit ?? '')) return scaled * 8;
  if (/^b(ps|\/s)$/i.test(unit ?? '')) {
    throw new Invalid('this unit may mean bits or bytes', `Write ${amount}${prefix}bit/s or ${amount}${prefix}B/s.`);
  }
  throw new Invalid('not a rate', `Write ${EXAMPLE}.`);
}

export function formatBitRate(bits: number): string {
  const power = Math.min(3, Math.max(0, Math.floor(Math.log10(bits) / 3)));
  return `${Number((bits / 1000 ** power).toPrecision(3))}${PREFIXES[power]}bit/s`;
}

export const networkBandwidth = hostFault({
  ...SHAPING,
  type: 'network-bandwidth',
  summary: 'Limits the rate of the chosen traffic, taken together.',
  args: withMatchers(
    {
      rate: scalar(EXAMPLE, (text) => within(parseBitRate(text), 8000, 1e10, formatBitRate), {
        type: 'string',
      }).describe('The limit for each direction, from 8kbit/s to 10Gbit/s, such as 10Mbit/s or 500kB/s.'),
      queue: durationBetween(1, 2 * SECOND)
        .prefault('200ms')
        .describe('How long a packet may wait for its turn before it is dropped, from 1ms to 2s.'),
    },
    'out',
  ),
  disruption: 5,
  async setup(host, { rate, queue, ...matchers }) {
    const bytesPerMs = rate / 8000;
    // The loopback interface's packets are larger still.
    const burst = Math.ceil(Math.max(matchers.interface === 'lo' ? 66_000 : LEAST_BURST_BYTES, 4 * bytesPerMs));
    let before = { at: 0, bytes: [] as number[] };
    let peak = 0;
    return prepareShaping(host, matchers, {
      asked: `at most ${formatBitRate(rate)}`,
      qdisc: `tbf rate ${Math.round(rate)}bit burst ${burst} limit ${Math.ceil(burst + queue * bytesPerMs)}`,
      isInstalled: (options) => Math.abs(Number(options.rate) * 8 - rate) <= rate / 100,
      holdMs: queue,
      limitsRate: true,
      measure(queues) {
        const at = host.now();
        if (at - before.at >= Math.max(SHORTEST_WINDOW_MS, (4 * burst) / bytesPerMs)) {
          const sent = queues.map(({ bytes }, index) => bytes - (before.bytes[index] ?? bytes));
          peak = Math.max(peak, (8000 * Math.max(...sent)) / (at - before.at));
          before = { at, bytes: queues.map(({ bytes }) => bytes) };
        }
        // Traffic that stays under the limit has felt nothing.
        const proven = queues.some(({ overlimits }) => overlimits > 0);
        const seen = peak > 0 ? `${formatBitRate(peak)} at the busiest, ` : '';
        return { proven, measured: `${seen}${proven ? 'held back by' : 'never up to'} the limit` };
      },
    });
  },
});
