import { defineConfig } from 'vitest/config';

// No SDK or CDK call in a test may find real credentials or leave this machine.
const env: Record<string, string> = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_REGION: 'us-east-1',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
};
// test/support/system-tools.ts fails a test that asks for root or a package while this is set.
const unprivilegedEnv: Record<string, string> = { ...env, SQUALL_TEST_UNPRIVILEGED: 'true' };

/** With the unit tests, these are `npm test`. They need no root, system package or download. */
const INTEGRATION_TESTS = [
  'test/{governance,sandbox,simulation,template}/*.test.ts',
  'test/checks/backtest.test.ts',
  'test/cli/{commands,sandbox}.test.ts',
  'test/console/guards.test.ts',
  'test/e2e/{stopping,verdicts}.test.ts',
  'test/hosts/demo.test.ts',
  'test/infra/!(runtime-download|wiring).test.ts',
  'test/opinions/{call-sites,iam}.test.ts',
];

// These mostly wait on real hosts, so more files than cores run at once.
const withHosts = { testTimeout: 120_000, hookTimeout: 180_000, maxWorkers: 3, sequence: { groupOrder: 1 } };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          env: unprivilegedEnv,
          testTimeout: 30_000,
          isolate: false,
        },
      },
      { test: { name: 'integration', include: INTEGRATION_TESTS, env: unprivilegedEnv, ...withHosts } },
      {
        test: {
          name: 'system',
          include: ['test/**/*.test.ts'],
          exclude: ['test/unit/**', ...INTEGRATION_TESTS],
          env,
          ...withHosts,
        },
      },
      // Reads the AWS calls that the other projects made. Every file whose calls it requires is in `system`.
      {
        test: {
          name: 'recorded',
          include: ['test/opinions/*.recorded.ts'],
          env,
          testTimeout: 120_000,
          sequence: { groupOrder: 2 },
        },
      },
    ],
  },
});
