import { type Markup, markup } from '../../shared/report/markup.ts';
import type { RunView, Verdict } from '../../shared/run/run.ts';
import { render } from '../output.ts';
import { runLines } from '../views/run.ts';

type Tag = 'failure' | 'error' | 'skipped';

interface Case {
  name: string;
  seconds: number;
  problem?: { tag: Tag; type: string; message: string };
}

function testCase(template: string, { name, seconds, problem }: Case): Markup {
  const type = problem?.tag !== 'skipped' && markup` type="${problem?.type}"`;
  const body = problem && markup`<${problem.tag}${type} message="${problem.message}"/>`;
  return markup`    <testcase classname="squall.${template}" name="${name}" time="${seconds}">${body}</testcase>\n`;
}

function document(template: string, cases: Case[], output: string): string {
  const count = (tag: Tag): number => cases.filter(({ problem }) => problem?.tag === tag).length;
  const totals = markup`tests="${cases.length}" failures="${count('failure')}" errors="${count('error')}"`;
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites ${totals}>
  <testsuite name="${template}" ${totals} skipped="${count('skipped')}" time="${cases[0]?.seconds}">
${cases.map((one) => testCase(template, one))}    <system-out>${output}</system-out>
  </testsuite>
</testsuites>
`.source;
}

/** Two cases, which agree with the exit code. A verdict that `failOn` lets through is skipped, never passed. */
export function junit(run: RunView, failOn: Verdict[]): string {
  const seconds = ((run.endedAt ?? run.createdAt) - run.createdAt) / 1000;
  const verdict = run.verdict ?? 'error';
  const tag: Tag = !failOn.includes(verdict) ? 'skipped' : verdict === 'failed' ? 'failure' : 'error';
  const problem = { tag, type: run.code ?? verdict, message: `${verdict}: ${run.reason}` };
  const unconfirmed = { tag: 'error', type: 'unconfirmed', message: 'Clean-up is unconfirmed.' } as const;
  const cases: Case[] = [
    { name: 'verdict', seconds, problem: verdict === 'passed' ? undefined : problem },
    { name: 'clean-up', seconds: 0, problem: run.cleanup === 'confirmed' ? undefined : unconfirmed },
  ];
  return document(run.template, cases, render(runLines(run).join('\n'), false));
}

/** For a command that ends without a verdict. */
export function junitWithoutVerdict(message: string): string {
  return document('run', [{ name: 'verdict', seconds: 0, problem: { tag: 'error', type: 'no-verdict', message } }], '');
}
