import { distance } from 'fastest-levenshtein';

const fold = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, '');

/** The known word that was most likely meant, if any is close. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const typed = fold(word.slice(0, 200));
  let best: string | undefined;
  let bestCost = Math.max(2, Math.floor(typed.length / 3)) + 1;
  for (const candidate of known) {
    const folded = fold(candidate);
    const edits = distance(typed, folded);
    const overlaps = Math.min(typed.length, folded.length) >= 4 && (folded.includes(typed) || typed.includes(folded));
    const cost = overlaps ? Math.min(edits, 2.5) : edits;
    if (cost < bestCost && edits < Math.max(typed.length, folded.length)) [best, bestCost] = [candidate, cost];
  }
  return best;
}

/** A remedy for an unknown word: the nearest known one, or else the choices. */
export function suggest(word: string, known: readonly string[]): string {
  const match = nearest(word, known);
  if (match) return `Did you mean "${match}"?`;
  if (known.length === 0) return 'Remove it.';
  return `Use one of: ${known.slice(0, 30).join(', ')}${known.length > 30 ? ', ...' : '.'}`;
}
