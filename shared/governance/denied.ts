import type { Problem } from '../template/problem.ts';

type Kind = 'invalid' | 'forbidden' | 'not-found' | 'conflict';

/** A request that will not be carried out. Its message is for the caller, and says what to do. */
export class Denied extends Error {
  readonly kind: Kind;
  readonly code: string;
  readonly problems?: Problem[];

  constructor(kind: Kind, code: string, message: string, problems?: Problem[]) {
    super(message);
    this.kind = kind;
    this.code = code;
    this.problems = problems;
  }
}

export function noSuchTemplate(id: string): Denied {
  return new Denied('not-found', 'no-such-template', `No template "${id}" is stored. Store it with: squall apply FILE`);
}

/** Keeps someone who read one version from acting on another. */
export function requireSeen(id: string, version: number | null, seen: number | undefined, verb: string): void {
  if (seen === undefined || seen === version) return;
  const message = version
    ? `${id} is at version ${version}, not ${seen}. Read it, then ${verb} that.`
    : `The file is not version ${seen} of ${id}. Leave the version out, or give templateId.`;
  throw new Denied('conflict', 'edited', message);
}
