export type FstabEntry = [source: string, target: string, type: string, options: string];

/** For `mount -a`, which makes many mounts in one process. */
export function formatFstab(entries: FstabEntry[]): string {
  const encode = (text: string): string =>
    text.replace(/[ \t\n\\]/g, (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return entries.map((entry) => `${entry.map(encode).join(' ')}\n`).join('');
}
