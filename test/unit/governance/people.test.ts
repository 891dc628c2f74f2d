import { describe, expect, it } from 'vitest';
import { maybeSamePerson } from '../../../shared/governance/identity.ts';
import { confineToTemplate } from '../../../shared/governance/teams.ts';
import { ALICE, BOB, governed, HOURLY, sourceOf } from '../../support/governed.ts';

const id = 'slow-orders';
const session = (role, name) => `arn:aws:sts::111122223333:assumed-role/${role}/${name}`;

describe('approval', () => {
  it('cannot come from whoever wrote what the template does, even after a later cosmetic edit', async () => {
    const g = governed();
    await g.apply(HOURLY);
    await g.apply({ ...HOURLY, name: 'Renamed' }, BOB);
    expect(await g.call('approve', { id }, ALICE)).toMatchObject({ status: 403, body: { code: 'own-template' } });
    expect((await g.ok('approve', { id }, BOB)).approval).toMatchObject({ by: BOB, version: 2 });
  });

  it('is of the version that the approver read', async () => {
    const g = governed();
    await g.apply(HOURLY);
    await g.apply();
    expect((await g.call('approve', { id, version: 1 }, BOB)).status).toBe(409);
  });

  it('serves a team of one, until the policy asks for two', async () => {
    const g = governed({ policy: { approval: 'self' } });
    await g.apply(HOURLY);
    await g.run();
    expect((await g.ok('approve', { id })).blockers).toEqual([]);
    g.s.policy.approval = 'other';
    await g.tick(await g.reachSlot());
    expect(await g.outcomes()).toEqual(['not-approved']);
    expect((await g.ok('approve', { id }, BOB)).blockers).toEqual([]);
  });

  it.each([
    [session('Ops', 'alice'), session('Ops', 'bob'), [], true],
    [session('Ops', 'alice'), session('Ops', 'bob'), ['Ops'], false],
    [session('Ops', 'alice'), session('Ops', 'bob'), ['arn:aws:iam::111122223333:role/sso/eu/Ops'], false],
    [session('Ops', 'alice'), session('Ops', 'bob'), ['arn:aws:iam::999999999999:role/Ops'], true],
    [session('Ops', 'alice'), session('Leads', 'alice'), ['Ops', 'Leads'], true],
    [session('Ci', 'build'), session('Leads', 'build'), [], false],
    ['arn:aws:sts::111122223333:federated-user/a', 'arn:aws:sts::111122223333:federated-user/b', [], true],
  ])('%s and %s, with %j pinned, may be one person: %s', (one, other, pinnedSessionRoles, expected) => {
    expect(maybeSamePerson(one, other, { pinnedSessionRoles })).toBe(expected);
  });
});

it('runs only approved templates under ad-hoc: deny', async () => {
  const g = governed({ policy: { adHoc: 'deny' } });
  expect((await g.run({ source: sourceOf() })).code).toBe('ad-hoc-denied');
  await g.apply();
  expect((await g.run()).code).toBe('not-approved');
  await g.ok('approve', { id }, BOB);
  expect((await g.run({ source: sourceOf() })).verdict).toBe('passed');
  expect((await g.ok('plan', { source: sourceOf({ rest: '1m' }) })).refusal.code).toBe('ad-hoc-denied');
});

describe('a confined team', () => {
  const CART = session('CartTeam', 'carol');
  const cart = { target: { app: 'cart', instance: 1 } };

  async function withTeams() {
    const app = (team) => ({ team, deployments: [], logGroups: [] });
    const apps = { orders: app('team-orders'), cart: app('team-cart') };
    const g = governed({ policy: { apps, teams: { 'team-cart': { principals: ['CartTeam'] } } } });
    g.s.fleet.add({ app: 'cart' });
    await g.apply(HOURLY);
    return g;
  }

  it("is refused on every route that would act on another team's app, and changes nothing", async () => {
    const g = await withTeams();
    const run = await g.start();
    const [hostId] = g.s.fleet.hosts.keys();
    const snapshot = () => JSON.stringify([...g.s.table.partitions].map(([name, items]) => [name, [...items]]));
    const before = snapshot();
    for (const [route, input] of [
      ['apply', { source: sourceOf({ id: 'mine' }) }],
      ['apply', { source: sourceOf(cart) }],
      ['apply', { source: sourceOf({ id: 'mine', target: { labels: { tier: 'web' }, instance: 1 } }) }],
      ['startRun', { templateId: id, requestId: '1' }],
      ['startRun', { source: sourceOf({ id: 'mine' }), requestId: '1' }],
      ['startRun', { source: sourceOf(cart), requestId: '1' }],
      ...['approve', 'renew', 'pause', 'resume', 'deleteTemplate'].map((route) => [route, { id }]),
      ['abortRun', { id: run.id }],
      ['releaseHost', { id: hostId }],
      ['releaseKill', {}],
    ]) {
      expect(await g.call(route, input, CART), route).toMatchObject({ status: 403, body: { code: 'other-team' } });
    }
    expect(snapshot()).toBe(before);
  });

  it.each([{ app: 'orders' }, { labels: { tier: 'db' } }])('cannot name %j as a peer', async (peer) => {
    const g = await withTeams();
    const cutOff = (peers) => () =>
      confineToTemplate(g.s.policy, CART, { targets: [{ app: 'cart' }], steps: [[{ args: { peers } }]] });
    expect(cutOff(['10.0.0.0/24', peer])).toThrow(/confined/);
    expect(cutOff(peer)).toThrow(/confined/);
    expect(cutOff([{ app: 'cart' }])).not.toThrow();
  });

  it('is judged again at run time, after the app has gone to another team', async () => {
    const g = await withTeams();
    const fields = { id: 'mine', ...cart, ...HOURLY };
    await g.apply(fields, CART);
    await g.run({ templateId: 'mine' }, CART);
    await g.ok('approve', { id: 'mine' }, BOB);
    await g.start({ templateId: 'mine' }, CART);
    g.s.policy.apps.cart.team = 'team-orders';
    expect(await g.outcomes()).toEqual(['other-team']);
    await g.tick(await g.reachSlot('mine'), 'mine');
    expect(await g.outcomes()).toEqual(['other-team']);
    expect((await g.apply(fields)).blockers.map(({ code }) => code)).toEqual(['no-manual-run', 'not-approved']);
  });

  it('works on its own apps, and can always pull the kill switch', async () => {
    const g = await withTeams();
    await g.apply({ id: 'mine', ...cart }, CART);
    expect((await g.run({ templateId: 'mine' }, CART)).verdict).toBe('passed');
    expect((await g.ok('kill', {}, CART)).killSwitch.by).toBe(CART);
  });
});
