import { expect } from 'vitest';
import { parsePolicy } from '../../../shared/policy/parse.ts';
import { parseTemplates } from '../../../shared/template/parse.ts';

export const POLICY = `preset: production
limits: { targets-per-run: 10 }
protected-tags: { role: [database], pci: [] }
page: oncall
channels:
  oncall: { dingtalk: /squall/oncall-webhook }
metrics:
  orders-p99: { namespace: Shop, name: Latency, dimensions: { Service: orders }, stat: p99 }
  orders-qps: { namespace: Shop, name: Requests, stat: Sum }
`;
export const policy = parsePolicy({ file: 'squall.yaml', text: POLICY }).policy;

const PARTS = {
  id: 'id: t',
  target: 'target: { app: orders, instance: 1 }',
  faults: 'faults: [{ type: cpu-stress, args: { duration: 5m } }]',
};

/** The text, and after it whichever of id, target and faults it lacks. */
export function whole(text) {
  const missing = Object.entries(PARTS).filter(([key]) => !new RegExp(`^${key}:`, 'm').test(text));
  return [text, ...missing.map(([, part]) => part), ''].join('\n');
}

export const parse = (text, vars = {}) => parseTemplates({ file: 't.yaml', text, vars }, policy);

export function read(text, vars = {}) {
  const { templates, problems } = parse(whole(text), vars);
  expect(problems).toEqual([]);
  return templates[0];
}

/** The one problem that the text has, as a line of words. */
export function refusal(text, vars = {}) {
  const { templates, problems } = parse(whole(text), vars);
  expect(templates).toEqual([]);
  expect(problems).toHaveLength(1);
  return `${problems[0].message}. ${problems[0].remedy}`;
}
