/** S3 deletes a recording by a rule on its prefix, so it can be kept for these numbers of days and no others. */
export const RETENTION_DAYS = [1, 7, 30, 90, 365];
export const DEFAULT_RETENTION_DAYS = 30;
export const RECORDINGS_PREFIX = 'recordings/';

export function retentionPrefix(days: number): string {
  return `${RECORDINGS_PREFIX}${days}d/`;
}
