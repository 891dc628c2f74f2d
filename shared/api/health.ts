import { LATEST_SELF_CHECK, type SelfCheckResult } from '../triggers/self-check-result.ts';
import { type Handlers, handler } from './handler.ts';

export const healthHandlers: Handlers<'policy' | 'selfCheck' | 'testPage'> = {
  policy: handler({}, async (s) => s.policy),

  selfCheck: handler({}, async (s) => ({
    latest: (await s.table.get<SelfCheckResult>(LATEST_SELF_CHECK))?.value ?? null,
  })),

  testPage: handler({}, async (s, _input, by) => {
    await s.outbox.notify({
      id: `test-page-${s.random.id()}`,
      channels: [],
      page: true,
      subject: 'Test page from Squall',
      text: `${by} sent this to see that pages arrive. Nothing is wrong.`,
    });
    return { channel: s.policy.page ?? null };
  }),
};
