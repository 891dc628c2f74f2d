export interface AuditProblem {
  /** `unsealed` is an old record that the vault has no copy of; `unlisted` is one hidden from lists and exports. */
  kind: 'edited' | 'removed' | 'reordered' | 'cut-off' | 'missing-chain' | 'unsealed' | 'unlisted' | 'bad-seal';
  /** For `bad-seal`, the vault's key. */
  chain: string;
  sequence: number | null;
  message: string;
}

/** One page of a verification. The audit is sound only when no page has a problem. */
export interface Verification {
  records: number;
  /** Records of the last few minutes, checked against their chain but not yet against the vault. */
  awaitingSeal: number;
  problems: AuditProblem[];
  next: string | null;
}
