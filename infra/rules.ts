import { Duration } from 'aws-cdk-lib';
import { type EventPattern, Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction, SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { killPatterns, type RulePattern, triggerPatterns } from '../events/patterns.ts';
import type { Resources } from './access.ts';
import type { Functions } from './functions.ts';

const MOST_PATTERN_CHARACTERS = 2048;

function cdkPattern({ 'detail-type': detailType, ...rest }: RulePattern): EventPattern {
  return { ...rest, detailType };
}

/** As many rules as it takes for each one's pattern to fit. */
function killRules(alarms: string[]): [string, RulePattern][] {
  const groups: string[][] = [[]];
  for (const alarm of alarms) {
    const last = groups.at(-1) ?? [];
    if (JSON.stringify(killPatterns([...last, alarm])).length <= MOST_PATTERN_CHARACTERS) last.push(alarm);
    else groups.push([alarm]);
  }
  const byAlarm = groups.flatMap((group) => killPatterns(group).KillAlarm ?? []);
  return [
    ...Object.entries(killPatterns([])),
    ...byAlarm.map((rule, n): [string, RulePattern] => [`KillAlarm${n + 1}`, rule]),
  ];
}

/** All on the default bus, the only one that AWS's own events reach. */
export function addRules(
  parent: Construct,
  resources: Resources,
  functions: Functions,
  runs: IStateMachine,
): Construct {
  const scope = new Construct(parent, 'Rules');
  const { triggers, deadLetters } = resources.messaging;
  const delivery = { deadLetterQueue: deadLetters, maxEventAge: Duration.hours(1) };

  for (const [id, pattern] of Object.entries(triggerPatterns)) {
    new Rule(scope, id, { eventPattern: cdkPattern(pattern), targets: [new SqsQueue(triggers, delivery)] });
  }
  for (const [id, pattern] of killRules(resources.policy.killAlarms)) {
    new Rule(scope, id, { eventPattern: cdkPattern(pattern), targets: [new LambdaFunction(functions.kill, delivery)] });
  }

  // A rule and not Scheduler, so that cleaning up does not depend on the service that starts runs.
  const sweeper = new LambdaFunction(functions.sweeper, { maxEventAge: Duration.minutes(1) });
  new Rule(scope, 'EveryMinute', { schedule: Schedule.rate(Duration.minutes(1)), targets: [sweeper] });
  new Rule(scope, 'ExecutionDied', {
    eventPattern: {
      source: ['aws.states'],
      detailType: ['Step Functions Execution Status Change'],
      detail: { stateMachineArn: [runs.stateMachineArn], status: ['ABORTED', 'FAILED', 'TIMED_OUT'] },
    },
    targets: [sweeper],
  });
  return scope;
}
