import { readFileSync } from 'node:fs';
import type { Policy } from '../../shared/policy/policy.ts';
import { BUNDLED_POLICY, type Setting } from '../../shared/stack/settings.ts';

export function setting(name: Setting | 'AWS_REGION'): string {
  const value = process.env[name];
  if (!value) throw new Error(`The environment lacks ${name}, which the stack should have set`);
  return value;
}

export function bundledPolicy(): Policy {
  return JSON.parse(readFileSync(new URL(BUNDLED_POLICY, import.meta.url), 'utf8'));
}
