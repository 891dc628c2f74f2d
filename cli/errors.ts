import { formatProblem, type Problem } from '../shared/template/problem.ts';
import { emit, isJson, note, style } from './output.ts';

export const EXIT = { ok: 0, failed: 1, badInput: 2, noResult: 3, unconfirmed: 4 } as const;

const BAD_INPUT_STATUSES = [400, 404, 413, 422];
const USE_A_ROLE = "Use a role that has the stack's viewer, operator or approver policy, whichever this command needs.";

interface Details {
  remedy?: string;
  /** `Problem`s in files, which are shown with the error. */
  problems?: object[];
  cause?: unknown;
}

/** An error that is shown as a message and a remedy. Any error with `code` and `remedy` fields is shown the same way. */
export class CliError extends Error {
  readonly code: string;
  readonly exitCode: number;
  readonly remedy?: string;
  readonly problems?: object[];

  constructor(code: string, message: string, details: Details & { exitCode?: number } = {}) {
    super(message, { cause: details.cause });
    this.code = code;
    this.exitCode = details.exitCode ?? EXIT.noResult;
    this.remedy = details.remedy;
    this.problems = details.problems;
  }
}

/** Something wrong in what the user typed or wrote. Exits 2. */
export function badInput(message: string, remedy?: string, problems?: object[]): CliError {
  return new CliError('bad-input', message, { remedy, problems, exitCode: EXIT.badInput });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}

type Explained = Pick<CliError, 'code' | 'message' | 'remedy' | 'problems' | 'exitCode'>;

/** The exit code is never 1 by default, which means that an experiment found a weakness. */
export function explain(error: unknown): Explained {
  const { code, remedy, problems, status = 0 } = (error ?? {}) as Partial<CliError> & { status?: number };
  const byStatus = BAD_INPUT_STATUSES.includes(status) ? EXIT.badInput : EXIT.noResult;
  return {
    code: typeof code === 'string' ? code : 'error',
    message: messageOf(error),
    remedy: remedy ?? (code === 'access-denied' ? USE_A_ROLE : undefined),
    problems,
    exitCode: error instanceof CliError ? error.exitCode : byStatus,
  };
}

/** Shows an error, with any problems in files, and gives the exit code. */
export function showError(failure: unknown): number {
  const { exitCode, ...error } = explain(failure);
  if (isJson()) emit({ error }, () => []);
  else {
    for (const problem of error.problems ?? []) note(formatProblem(problem as Problem));
    note(`${style.red('error:')} ${error.message}${error.remedy ? `\n${error.remedy}` : ''}`);
  }
  if (process.env.SQUALL_DEBUG && failure instanceof Error) note(String(failure.stack));
  return exitCode;
}
