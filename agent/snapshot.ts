import type { Section } from '../shared/faults/host.ts';
import { errorText } from './files.ts';

function without(lines: string[], others: string[]): string[] {
  const known = new Set(others);
  return lines.filter((line) => !known.has(line));
}

/** The host as setup found it. */
export class Snapshot {
  readonly #taken: { section: Section; lines: string[] }[] = [];

  async take(section: Section): Promise<void> {
    this.#taken.push({ section, lines: await section.read() });
  }

  /** What differs now and is the faults' doing. A section that cannot be read is not known to be clean. */
  async differences(): Promise<string[]> {
    const each = this.#taken.map(async ({ section, lines }) => {
      const now = await section.read().catch(errorText);
      if (typeof now === 'string') return [`${section.name} cannot be read: ${now}`];
      const change = { came: without(now, lines), went: without(lines, now) };
      const ours = (line: string): boolean => section.ours(line, change);
      return [
        ...change.came.filter(ours).map((line) => `${section.name} still has: ${line}`),
        ...change.went.filter(ours).map((line) => `${section.name} now lacks: ${line}`),
      ];
    });
    return (await Promise.all(each)).flat();
  }
}
