import { afterEach, expect, test, vi } from 'vitest';
import { requirement, systemTools } from '../support/system-tools.ts';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test('tools that are present need no install', () => {
  expect(systemTools({ sh: 'dash', '/etc/passwd': 'base-passwd' })).toBe(true);
});

test('an unmet requirement skips and says so, but fails under CI=true', () => {
  const said = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  vi.stubEnv('CI', '');
  expect(requirement(false, 'a teapot')).toBe(false);
  expect(said).toHaveBeenCalledWith('Skipping a suite that needs a teapot.\n');
  vi.stubEnv('CI', 'true');
  expect(() => requirement(false, 'a teapot')).toThrow('needs a teapot');
});

test('a test of `npm test` may not ask for a tool or a privilege, even one that is present', () => {
  vi.stubEnv('SQUALL_TEST_UNPRIVILEGED', 'true');
  expect(() => systemTools({ sh: 'dash' })).toThrow('Move this file');
  expect(() => requirement(true, 'root')).toThrow('Move this file');
});
