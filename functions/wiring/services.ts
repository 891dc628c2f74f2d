// One function a service, so that a bundle holds only the SDK clients that its Lambda calls.
import { ssmCommandReader } from '../../shared/aws/command-reader.ts';
import { sfnExecutions } from '../../shared/aws/executions.ts';
import { embeddedGauges } from '../../shared/aws/gauges.ts';
import { ssmLauncher } from '../../shared/aws/launcher.ts';
import { s3Leases } from '../../shared/aws/leases.ts';
import { ssmListenerReader } from '../../shared/aws/listener-reader.ts';
import { jsonLog } from '../../shared/aws/log.ts';
import { queueOutbox } from '../../shared/aws/outbox.ts';
import { ec2Restorer } from '../../shared/aws/restorer.ts';
import { ssmReverter } from '../../shared/aws/reverter.ts';
import { schedulerSchedules } from '../../shared/aws/scheduler.ts';
import { systemClock, systemRandom } from '../../shared/aws/system.ts';
import { dynamoTable } from '../../shared/aws/table.ts';
import { s3Vault } from '../../shared/aws/vault.ts';
import type { Services, Uses } from '../../shared/ports/services.ts';
import { yieldingListenerReader } from '../../shared/stack/reverts-first.ts';
import { bundledPolicy, setting } from './settings.ts';

export function basics(): Uses<'policy'> {
  return {
    clock: systemClock,
    random: systemRandom,
    log: jsonLog(),
    table: dynamoTable(setting('SQUALL_TABLE')),
    policy: bundledPolicy(),
  };
}

export function leases(): Services['leases'] {
  return s3Leases(setting('SQUALL_LEASE_BUCKET'));
}

export function commands(): Services['commands'] {
  return ssmCommandReader({
    injectDocument: setting('SQUALL_INJECT_DOCUMENT'),
    observeDocument: setting('SQUALL_OBSERVE_DOCUMENT'),
    agentSha256: setting('SQUALL_AGENT_SHA256'),
    files: {
      agent: setting('SQUALL_AGENT_KEY'),
      runtimeX64: setting('SQUALL_RUNTIME_X64_KEY'),
      runtimeArm64: setting('SQUALL_RUNTIME_ARM64_KEY'),
    },
  });
}

export function launcher(mode: 'inject' | 'observe'): Services['launcher'] {
  const document = setting(mode === 'inject' ? 'SQUALL_INJECT_DOCUMENT' : 'SQUALL_OBSERVE_DOCUMENT');
  return ssmLauncher({ mode, document, bucket: setting('SQUALL_HOST_FILES_BUCKET') });
}

export function reverter(): Services['reverter'] {
  return ssmReverter(setting('SQUALL_REVERT_DOCUMENT'));
}

export function restorer(): Services['restorer'] {
  return ec2Restorer(setting('SQUALL_BOOT_ID_DOCUMENT'), commands());
}

export function listenerReader(s: Uses): Services['listenerReader'] {
  return yieldingListenerReader(s, ssmListenerReader(setting('SQUALL_LISTENERS_DOCUMENT'), commands()));
}

export function executions(): Services['executions'] {
  return sfnExecutions(setting('SQUALL_STATE_MACHINE_ARN'));
}

export function outbox(): Services['outbox'] {
  return queueOutbox(setting('SQUALL_NOTICE_QUEUE_URL'));
}

export function gauges(): Services['gauges'] {
  return embeddedGauges(setting('SQUALL_DEPLOYMENT'));
}

export function vault(): Services['vault'] {
  return s3Vault(setting('SQUALL_AUDIT_BUCKET'));
}

export function schedules(): Services['schedules'] {
  return schedulerSchedules({
    group: setting('SQUALL_SCHEDULE_GROUP'),
    roleArn: setting('SQUALL_SCHEDULER_ROLE_ARN'),
    queueArn: setting('SQUALL_TRIGGER_QUEUE_ARN'),
    deadLetterArn: setting('SQUALL_DEAD_LETTER_QUEUE_ARN'),
  });
}
