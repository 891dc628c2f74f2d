import { Stack } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { CfnSchedule, CfnScheduleGroup } from 'aws-cdk-lib/aws-scheduler';
import { Construct } from 'constructs';
import { selfCheckInput } from '../events/tick.ts';
import { SELF_CHECK_ID } from '../shared/triggers/self-check-result.ts';
import type { Messaging } from './messaging.ts';

/** The group in which `apply` keeps the templates' schedules. Deleting it deletes them all. */
export class Schedules extends Construct {
  readonly group: CfnScheduleGroup;
  readonly role: Role;

  constructor(scope: Construct, id: string, name: string, { triggers, deadLetters }: Messaging) {
    super(scope, id);
    this.group = new CfnScheduleGroup(this, 'Group', { name });

    this.role = new Role(this, 'Role', {
      assumedBy: new ServicePrincipal('scheduler.amazonaws.com', {
        conditions: {
          StringEquals: { 'aws:SourceAccount': Stack.of(this).account, 'aws:SourceArn': this.group.attrArn },
        },
      }),
    });
    this.role.addToPrincipalPolicy(
      new PolicyStatement({ actions: ['sqs:SendMessage'], resources: [triggers.queueArn, deadLetters.queueArn] }),
    );

    new CfnSchedule(this, 'SelfCheck', {
      // No template may take this id, so `apply` cannot replace this schedule.
      name: SELF_CHECK_ID,
      groupName: this.group.ref,
      description: 'A daily run that injects nothing, through the whole pipeline',
      scheduleExpression: 'cron(17 9 * * ? *)',
      flexibleTimeWindow: { mode: 'OFF' },
      target: {
        arn: triggers.queueArn,
        roleArn: this.role.roleArn,
        input: selfCheckInput(),
        retryPolicy: { maximumEventAgeInSeconds: 3600, maximumRetryAttempts: 20 },
        deadLetterConfig: { arn: deadLetters.queueArn },
      },
    });
  }
}
