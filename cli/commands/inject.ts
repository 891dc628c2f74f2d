import { type Command, Option } from 'commander';
import { catalogue } from '../../shared/faults/catalogue.ts';
import type { FaultInfo } from '../../shared/faults/fault.ts';
import type { Problem } from '../../shared/template/problem.ts';
import { adHocTemplate, fieldsOf, flagProblem } from '../ad-hoc.ts';
import { badInput, explain } from '../errors.ts';
import { addGateOptions, type GateOptions, runGate } from '../run/gate.ts';
import { showPlan } from './plan.ts';

function addFault(command: Command, fault: FaultInfo): void {
  const fields = fieldsOf(fault);
  for (const { option } of fields) command.addOption(option);
  const plan = new Option('--plan', 'show what would happen, and change nothing');
  addGateOptions(command)
    .addOption(plan.conflicts(['detach', 'failOn', 'wait', 'deployment', 'junit']))
    .option('--observe', 'run every step and check, and inject nothing')
    .action(async (options: GateOptions & { plan?: boolean }) => {
      const text = JSON.stringify(adHocTemplate(fault.type, fields, command), null, 2);
      const subject = { source: { file: 'inject.json', text, vars: {} } };
      try {
        await (options.plan ? showPlan(subject) : runGate(subject, options));
      } catch (error) {
        const problems = explain(error).problems as Problem[] | undefined;
        if (!problems?.length) throw error;
        const lines = [...new Set(problems.map((problem) => flagProblem(problem, fields)))];
        throw badInput(lines.join('\n'), `See \`squall inject ${fault.type} --help\`.`);
      }
    });
}

export function register(command: Command): void {
  command.usage('<type> [options]').commandsGroup('Faults:');
  for (const fault of catalogue) addFault(command.command(fault.type).description(fault.summary), fault);
}
