import * as z from 'zod';
import { listAudit } from '../audit/list.ts';
import { verifyAudit } from '../audit/verify.ts';
import { type Handlers, handler, name, paging, time } from './handler.ts';

export const auditHandlers: Handlers<'listAudit' | 'verifyAudit'> = {
  listAudit: handler(
    {
      ...paging,
      run: name.optional(),
      template: name.optional(),
      app: name.optional(),
      from: time,
      to: time,
      order: z.enum(['oldest', 'newest']).optional(),
    },
    (s, { limit = 100, ...filter }) => listAudit(s, { ...filter, limit }),
  ),

  verifyAudit: handler({ from: time, to: time, after: z.iso.date().optional() }, verifyAudit),
};
