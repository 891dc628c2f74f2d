import { systemTools } from '../../test/support/system-tools.ts';
import { type Row, row } from '../row.ts';
import { withCleanUp } from '../support/clean-up.ts';
import { fromTests } from '../support/from-tests.ts';

interface CaseResult {
  run: { verdict: string; code: string; reason: string };
  trueVerdict: string;
  clientLog: string;
  result: 'true' | 'false pass' | 'false fail' | 'inconclusive';
}

interface VerdictCase {
  name: string;
  target: { cluster?: string };
}

async function runInSandbox(cases: VerdictCase[]): Promise<CaseResult[]> {
  if (cases.length === 0) return [];
  const harness = await fromTests('verdicts/harness.ts');
  if (!systemTools(harness.PACKAGES)) throw new Error('The servers are not installed');
  const sandbox = await harness.startServices(cases);
  return withCleanUp(
    () => sandbox.stop(),
    async () => {
      const results: CaseResult[] = [];
      for (const testCase of cases) {
        const outcome: CaseResult = await harness.runCase(sandbox, testCase);
        const { run, trueVerdict, clientLog, result } = outcome;
        console.error(`${result}: ${testCase.name}: ${run.verdict}/${run.code}, truth ${trueVerdict} (${clientLog})`);
        if (result !== 'true') console.error(`  ${run.reason}`);
        results.push(outcome);
      }
      return results;
    },
  );
}

/** Runs the cases of test/verdicts. `CASES`, a regular expression, selects some by name. */
async function runCases(): Promise<CaseResult[]> {
  const namePattern = new RegExp(process.env.CASES ?? '');
  const allCases: VerdictCase[] = (await fromTests('verdicts/cases.ts')).CASES;
  const selected = allCases.filter(({ name }) => namePattern.test(name));
  const { hosts = [], pods = [] } = Object.groupBy(selected, ({ target }) => (target.cluster ? 'pods' : 'hosts'));
  return [...(await runInSandbox(hosts)), ...(await runInSandbox(pods))];
}

export async function rows(): Promise<Row[]> {
  const results = await runCases();
  const countResults = (kind: CaseResult['result']): number => results.filter(({ result }) => result === kind).length;
  const inconclusivePercent = (100 * countResults('inconclusive')) / results.length;
  return [
    row('Verdicts on real servers, cases', results.length, { goal: '60 or more', met: results.length >= 60 }),
    row('Cases that the service tolerated', results.filter(({ trueVerdict }) => trueVerdict === 'passed').length),
    row('False passes', countResults('false pass'), { goal: '0', met: countResults('false pass') === 0 }),
    row('False fails', countResults('false fail'), { goal: '0', met: countResults('false fail') === 0 }),
    row('Inconclusive verdicts, %', inconclusivePercent, { goal: 'at most 10', met: inconclusivePercent <= 10 }),
  ];
}
