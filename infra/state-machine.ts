import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { DefinitionBody, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { allow } from './allow.ts';
import type { Functions } from './functions.ts';
import { stateMachineDefinition } from './state-machine-definition.ts';

export function addStateMachine(parent: Construct, stateMachineName: string, functions: Functions): StateMachine {
  const scope = new Construct(parent, 'Runs');
  const arns = {
    orchestrate: functions.orchestrate.functionArn,
    hold: functions.hold.functionArn,
    observe: functions.observe.functionArn,
    settle: functions.settle.functionArn,
  };
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('states.amazonaws.com') });
  role.addToPrincipalPolicy(allow(['lambda:InvokeFunction'], Object.values(arns)));
  return new StateMachine(scope, 'StateMachine', {
    stateMachineName,
    role,
    definitionBody: DefinitionBody.fromString(JSON.stringify(stateMachineDefinition(arns))),
  });
}
