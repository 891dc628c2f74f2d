import { expect, test } from 'vitest';
import { firstItems } from '../../../cli/pages.ts';
import { followRun } from '../../../cli/run/follow.ts';
import { ApiFailure } from '../../../shared/aws/api-client.ts';

const live = { id: 'r', verdict: null };
const away = new ApiFailure(0, { code: 'no-answer', message: 'No answer.' });
const progress = { show() {}, warn() {}, close() {} };

function scripted(...answers) {
  const routes = [];
  async function call(route) {
    routes.push(route);
    const answer = answers.shift();
    if (answer instanceof Error) throw answer;
    return answer;
  }
  return { call, routes };
}

test.concurrent('an abort is sent until it arrives, and the run is followed to its end', async () => {
  const { call, routes } = scripted(away, live, { verdict: 'aborted' });
  const run = await followRun(call, live, { progress, abort: AbortSignal.abort('Ctrl-C') });
  expect(run.verdict).toBe('aborted');
  expect(routes).toEqual(['abortRun', 'abortRun', 'getRun']);
});

test.concurrent.each([
  ['stays away', away],
  ['refuses', new ApiFailure(403, { code: 'access-denied', message: 'Expired.' })],
])('when the API %s, clean-up counts as unconfirmed', async (_, failure) => {
  const following = followRun(scripted(failure).call, live, { progress, patienceMs: failure.passing ? 0 : 60_000 });
  await expect(following).rejects.toMatchObject({ code: 'lost-sight', exitCode: 4 });
});

test('paging goes on past an empty page, and tells when it stopped early', async () => {
  const pages = [[1], [], [2, 3]];
  const fetch = async ({ after = '0' }) => ({ items: pages[after], next: after === '2' ? null : String(+after + 1) });
  expect(await firstItems(fetch)).toEqual([[1, 2, 3], false]);
  expect(await firstItems(fetch, 2)).toEqual([[1, 2], true]);
});
