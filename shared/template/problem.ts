/** One thing wrong with a file. Lines and columns count from 1. */
export interface Problem {
  file: string;
  line: number;
  column: number;
  /** Where in the document, such as `faults[0].args.duration`. Empty for the file as a whole. */
  path: string;
  /** As typed, shortened if long. Absent when the trouble is that nothing is there. */
  value?: string;
  message: string;
  remedy: string;
}

/** Two lines. The first starts with `file:line:column`, which editors and CI systems link. */
export function formatProblem({ file, line, column, path, value, message, remedy }: Problem): string {
  const subject = [path, value === undefined ? '' : JSON.stringify(value)].filter(Boolean).join(' = ');
  const lines = [`${file}:${line}:${column}: ${subject ? `${subject}: ` : ''}${message}`, `  ${remedy}`];
  // A key or a file name must not be able to steer the terminal.
  return lines.map((text) => text.replace(/\p{Cc}/gu, '\uFFFD')).join('\n');
}
