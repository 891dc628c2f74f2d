import type { Command } from 'commander';
import type { Call } from '../../shared/aws/api-client.ts';
import { stackName } from '../aws-settings.ts';
import { connect } from '../connect.ts';
import { type Diagnosis, diagnose } from '../diagnose.ts';
import { EXIT, explain } from '../errors.ts';
import { inspected } from '../inspected-hosts.ts';
import { emit, style } from '../output.ts';
import { firstItems } from '../pages.ts';
import { columns } from '../table.ts';

const PAINT = { ok: style.green, warning: style.yellow, problem: style.red };

async function sendTestPage(call: Call): Promise<Diagnosis> {
  const subject = 'test page';
  try {
    const { channel } = await call('testPage', {});
    return { subject, state: 'ok', detail: `queued for ${channel ?? "the stack's own topic"}; see that it arrives` };
  } catch (error) {
    const { message, remedy } = explain(error);
    return { subject, state: 'problem', detail: `not sent: ${message}`, remedy };
  }
}

async function doctor({ page }: { page: boolean }): Promise<void> {
  const { call, region } = await connect();
  const [policy, status, { hosts }, [templates], { latest }] = await Promise.all([
    call('policy', {}),
    call('status', {}),
    call('listHosts', {}),
    firstItems((paging) => call('listTemplates', paging)),
    call('selfCheck', {}),
  ]);
  const checks: Diagnosis[] = [
    {
      subject: 'deployment',
      state: 'ok',
      detail: `stack ${stackName()} in ${region} answers; preset ${policy.preset}`,
    },
    ...diagnose({
      now: Date.now(),
      policy,
      status,
      hosts: await inspected(call, hosts, true),
      templates,
      selfCheck: latest,
    }),
    ...(page ? [await sendTestPage(call)] : []),
  ];
  const ok = checks.every(({ state }) => state !== 'problem');
  const rows = checks.flatMap(({ subject, state, detail, remedy }) => [
    [PAINT[state](state), subject, detail],
    ...(remedy ? [['', '', style.cyan(remedy)]] : []),
  ]);
  emit({ ok, checks }, () => columns(rows));
  if (!ok) process.exitCode = EXIT.failed;
}

export function register(command: Command): void {
  command.option('--no-page', 'send no test page').addHelpText('after', '\nExits 1 on a problem.').action(doctor);
}
