import { Logger } from '@aws-lambda-powertools/logger';
import type { Log } from '../ports/clock.ts';

export function jsonLog(): Log {
  const logger = new Logger({ serviceName: 'squall' });
  // Nested, because the logger drops keys such as `message` and `level`.
  return {
    info: (message, details) => logger.info(message, { details }),
    error: (message, details) => logger.error(message, { details }),
  };
}
