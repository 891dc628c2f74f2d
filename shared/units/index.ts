export { DAY, duration, durationBetween, formatDuration, HOUR, MINUTE, parseDuration, SECOND } from './duration.ts';
export { nearest, suggest } from './nearest.ts';
export {
  count,
  formatSize,
  parseNumber,
  parsePercent,
  parseSize,
  percent,
  percentBetween,
  port,
  size,
  sizeBetween,
} from './numbers.ts';
export { attempt, complain, Invalid, plain, scalar, within } from './scalar.ts';
export { choice, flag, listOf, matching, text, textUpTo } from './words.ts';
