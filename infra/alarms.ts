import { Duration, Stack } from 'aws-cdk-lib';
import {
  Alarm,
  ComparisonOperator,
  type CreateAlarmOptions,
  type IMetric,
  MathExpression,
  Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { EventField, Rule, RuleTargetInput } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { ALARM_CHANGE } from '../events/patterns.ts';
import type { QueuedNotice } from '../shared/notices/queued-notice.ts';
import type { GaugeName } from '../shared/ports/outbox.ts';
import { GAUGE_NAMESPACE } from '../shared/stack/settings.ts';
import type { Resources } from './access.ts';

/** `meaning` goes into the page as it is, so it holds nothing that JSON would escape. */
type SelfAlarm = { meaning: string; metric: IMetric } & Partial<CreateAlarmOptions>;

/** By the heading of each one's entry in the runbook. */
function selfAlarms({ name, messaging }: Resources): Record<string, SelfAlarm> {
  const gauge = (metricName: GaugeName, minutes: number): Metric =>
    new Metric({
      namespace: GAUGE_NAMESPACE,
      metricName,
      dimensionsMap: { service: name },
      statistic: 'Maximum',
      period: Duration.minutes(minutes),
    });
  return {
    'dead-letters': {
      meaning: 'A trigger, a notice or a kill event could not be handled.',
      metric: messaging.deadLetters.metricApproximateNumberOfMessagesVisible({ period: Duration.minutes(1) }),
      // SQS stops reporting on a queue that nobody has touched for six hours.
      treatMissingData: TreatMissingData.IGNORE,
    },
    'unconfirmed-clean-up': {
      meaning: 'A target is quarantined and may still carry a fault.',
      metric: gauge('QuarantinedTargets', 1),
      treatMissingData: TreatMissingData.IGNORE,
    },
    'silent-sweeper': {
      meaning: 'The sweeper has not finished for ten minutes, so nothing would clean up after a crashed run.',
      metric: gauge('SweeperHeartbeat', 1),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: 10,
      treatMissingData: TreatMissingData.BREACHING,
    },
    'self-check-failed': { meaning: 'The daily self-check failed.', metric: gauge('SelfCheckFailed', 5) },
    'self-check-absent': {
      meaning: 'No self-check has passed for 26 hours.',
      // Only hours with a heartbeat count, so that a new stack does not page before its first self-check is due.
      metric: new MathExpression({
        expression: 'IF(FILL(passed, 0) > 0, 0, FILL(heartbeat, 0))',
        usingMetrics: { passed: gauge('SelfCheckPassed', 60), heartbeat: gauge('SweeperHeartbeat', 60) },
        period: Duration.hours(1),
      }),
      evaluationPeriods: 26,
    },
  };
}

export function addAlarms(parent: Construct, resources: Resources): Alarm[] {
  const scope = new Construct(parent, 'Alarms');
  const { topic, notices } = resources.messaging;

  // The topic hears from CloudWatch itself, which works when every one of our functions is broken.
  topic.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
      actions: ['sns:Publish'],
      resources: [topic.topicArn],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } },
    }),
  );
  const alarms = Object.entries(selfAlarms(resources)).map(([id, { meaning, ...options }]) => {
    const alarm = new Alarm(scope, id, {
      alarmName: `${resources.name}-${id}`,
      alarmDescription: `${meaning} What to do: docs/runbook.md#${id} in the squall-chaos package.`,
      threshold: 1,
      evaluationPeriods: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
      ...options,
    });
    alarm.addAlarmAction(new SnsAction(topic));
    return alarm;
  });

  const page: QueuedNotice = {
    id: `alarm-${EventField.eventId}`,
    channels: [],
    page: true,
    topicHasIt: true,
    subject: `Squall alarm: ${EventField.fromPath('$.detail.alarmName')}`,
    text: `${EventField.fromPath('$.detail.configuration.description')} Raised at ${EventField.time}.`,
  };
  new Rule(scope, 'Page', {
    description: "Sends Squall's own alarms to the policy's page channel",
    eventPattern: {
      source: ['aws.cloudwatch'],
      detailType: [ALARM_CHANGE],
      detail: { alarmName: alarms.map(({ alarmName }) => alarmName), state: { value: ['ALARM'] } },
    },
    targets: [new SqsQueue(notices, { message: RuleTargetInput.fromObject(page) })],
  });
  return alarms;
}
