import {
  CreateScheduleCommand,
  type CreateScheduleInput,
  DeleteScheduleCommand,
  SchedulerClient,
  UpdateScheduleCommand,
} from '@aws-sdk/client-scheduler';
import { tickInput } from '../../events/tick.ts';
import { digestOf } from '../audit/hash.ts';
import type { Schedules } from '../ports/governance.ts';
import { clientConfig, isAwsError } from './client.ts';

export interface SchedulerSettings {
  group: string;
  queueArn: string;
  /** The role with which Scheduler writes to both queues. */
  roleArn: string;
  deadLetterArn: string;
}

const LONGEST_NAME = 64;

/** The template's id, unless Scheduler would refuse that as a name. */
export function scheduleName(templateId: string): string {
  const name = templateId.replaceAll(/[^\w.-]/g, '_');
  if (name === templateId && name.length <= LONGEST_NAME) return name;
  return `${name.slice(0, LONGEST_NAME - 17)}.${digestOf(templateId).slice(0, 16)}`;
}

export function schedulerSchedules({ group, queueArn, roleArn, deadLetterArn }: SchedulerSettings): Schedules {
  const client = new SchedulerClient(clientConfig());
  return {
    async put({ templateId, expression, timezone, startAt }) {
      // Whole, because an update puts every omitted field back to its default.
      const schedule: CreateScheduleInput = {
        GroupName: group,
        Name: scheduleName(templateId),
        ScheduleExpression: expression,
        ScheduleExpressionTimezone: timezone,
        StartDate: new Date(startAt),
        State: 'ENABLED',
        FlexibleTimeWindow: { Mode: 'OFF' },
        Target: {
          Arn: queueArn,
          RoleArn: roleArn,
          Input: tickInput({ templateId, expression, timezone }),
          RetryPolicy: { MaximumEventAgeInSeconds: 3600, MaximumRetryAttempts: 20 },
          DeadLetterConfig: { Arn: deadLetterArn },
        },
      };
      try {
        await client.send(new CreateScheduleCommand(schedule));
      } catch (error) {
        if (!isAwsError(error, 'ConflictException')) throw error;
        await client.send(new UpdateScheduleCommand(schedule));
      }
    },

    async remove(templateId) {
      try {
        await client.send(new DeleteScheduleCommand({ GroupName: group, Name: scheduleName(templateId) }));
      } catch (error) {
        if (!isAwsError(error, 'ResourceNotFoundException')) throw error;
      }
    },
  };
}
