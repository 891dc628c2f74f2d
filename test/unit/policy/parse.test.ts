import { describe, expect, it } from 'vitest';
import { defaultPolicy } from '../../../shared/policy/defaults.ts';
import { parsePolicy } from '../../../shared/policy/parse.ts';

const parse = (text) => parsePolicy({ file: 'squall.yaml', text });

describe('squall.yaml', () => {
  it('is refused when it holds nothing at all', () => {
    expect(parse('\uFEFF\n').problems).toMatchObject([{ message: 'the file is empty' }]);
  });

  it('means the production preset when it sets nothing', () => {
    expect(parse('# nothing yet\n').policy).toStrictEqual(defaultPolicy('production'));
    expect(defaultPolicy().limits).toMatchObject({ targetsPerRun: 100, servicePercent: 30, fleetPercent: 30 });
  });

  it('overrides its preset key by key', () => {
    const { policy } = parse(`preset: Staging
limits: { fleet-percent: 50% }
protected-tags: { role: database, pci: "*" }
lease-timeout: 12s
audit: { retention: 1 week }
page: 值班
channels: { 值班: { dingtalk: /squall/oncall } }
apps: { orders: { team: shop, deployments: { source: ECS, application: orders, group: prod } } }
teams: { shop: { runs-per-day: 5 } }
databases: { main: { host: db.internal, credentials: /squall/db } }`);
    expect(policy).toStrictEqual({
      ...defaultPolicy('staging'),
      limits: { ...defaultPolicy('staging').limits, fleetPercent: 50 },
      protectedTags: { role: ['database'], pci: [] },
      leaseTimeoutMs: 12_000,
      audit: { retentionDays: 7, mode: 'governance' },
      page: '值班',
      channels: { 值班: { kind: 'dingtalk', parameter: '/squall/oncall' } },
      apps: {
        orders: { team: 'shop', deployments: [{ source: 'ecs', application: 'orders', group: 'prod' }], logGroups: [] },
      },
      teams: { shop: { runsPerDay: 5, principals: [] } },
      databases: { main: { host: 'db.internal', port: 3306, credentials: '/squall/db' } },
    });
  });

  it.each([
    ['preset: prodution', /Did you mean "production"/],
    ['limits: { target-per-run: 5 }', /Did you mean "targets-per-run"/],
    ['limits: { service-percent: 130% }', /100% or less/],
    ['volume-keys: alias/aws/ebs', /not an alias/],
    ['page: oncall', /unknown channel/],
    ['channels: { a: { slack: "https://hooks.example.com/x" } }', /Parameter Store/],
    ['protected-tags: { role: "db-*" }', /matched exactly/],
    ['apps: { a: { team: team-order } }\nteams: { team-orders: {} }', /Did you mean "team-orders"/],
    ['audit: { retention: 36h }', /whole days/],
    ['metrics: { m: { namespace: Shop, name: L } }', /stat/],
    ['preset: staging\n---\npreset: production', /one document/],
    ['- preset: staging', /keys and values/],
  ])('refuses %s', (text, reason) => {
    const { policy, problems } = parse(text);
    expect(policy).toBeUndefined();
    expect(problems.map(({ message, remedy }) => `${message}. ${remedy}`)).toEqual([expect.stringMatching(reason)]);
  });
});
