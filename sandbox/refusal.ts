/** The user's request or file is invalid. The command line exits 2. */
export class SandboxRefusal extends Error {
  readonly remedy?: string;
  readonly problems?: object[];

  constructor(message: string, remedy?: string, problems?: object[]) {
    super(message);
    this.remedy = remedy;
    this.problems = problems;
  }
}
