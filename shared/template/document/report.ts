import type { Problem } from '../problem.ts';
import type { SourceFile } from '../source-file.ts';
import { loadTrees } from './load.ts';
import type { Flaw, Tree } from './tree.ts';

const MAX_PROBLEMS = 200;
const MAX_SHOWN_LENGTH = 120;

/** One file: its documents, and everything found wrong with them. */
export class Report {
  readonly errors: Flaw[] = [];
  readonly warnings: Flaw[] = [];
  readonly documents: Tree[];
  readonly text: string;
  private readonly file: string;

  constructor({ file, text }: SourceFile) {
    this.file = file;
    const loaded = loadTrees(text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'), this.errors);
    this.text = loaded.text;
    this.documents = loaded.documents;
  }

  /** Past this, a file is not worth reading further. */
  get full(): boolean {
    return this.errors.length > MAX_PROBLEMS;
  }

  /** In file order, each once: an anchor that is used twice is still one mistake. */
  problems(flaws: Flaw[]): Problem[] {
    const distinct = new Map(flaws.toReversed().map((flaw) => [`${flaw.offset} ${flaw.message}`, flaw]));
    const sorted = [...distinct.values()].reverse().sort((a, b) => a.offset - b.offset);
    const [firstLeftOut] = sorted.splice(MAX_PROBLEMS);
    if (firstLeftOut) {
      sorted.push({
        offset: firstLeftOut.offset,
        message: 'more problems follow',
        remedy: 'Mend those above, and validate again.',
      });
    }
    return sorted.map(({ offset, path = '', value, message, remedy }) => ({
      ...this.place(offset),
      path: shorten(path),
      ...(value !== undefined && { value: shorten(value) }),
      message: shorten(message, 1000),
      remedy: shorten(remedy, 1000),
    }));
  }

  place(offset: number): Pick<Problem, 'file' | 'line' | 'column'> {
    let line = 1;
    let lineStart = 0;
    for (let end = this.text.indexOf('\n'); end >= 0 && end < offset; end = this.text.indexOf('\n', end + 1)) {
      line += 1;
      lineStart = end + 1;
    }
    return { file: this.file, line, column: offset - lineStart + 1 };
  }
}

function shorten(text: string, length = MAX_SHOWN_LENGTH): string {
  return text.length > length ? `${text.slice(0, length)}...` : text;
}
