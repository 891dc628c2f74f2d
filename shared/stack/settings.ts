/** The environment variables through which the stack tells its functions about its resources. */
export type Setting =
  | 'SQUALL_DEPLOYMENT'
  | 'SQUALL_TABLE'
  | 'SQUALL_LEASE_BUCKET'
  | 'SQUALL_AUDIT_BUCKET'
  | 'SQUALL_STATE_MACHINE_ARN'
  | 'SQUALL_NOTICE_QUEUE_URL'
  | 'SQUALL_DEAD_LETTER_QUEUE_URL'
  | 'SQUALL_DEAD_LETTER_QUEUE_ARN'
  | 'SQUALL_TRIGGER_QUEUE_ARN'
  | 'SQUALL_TOPIC_ARN'
  | 'SQUALL_SCHEDULE_GROUP'
  | 'SQUALL_SCHEDULER_ROLE_ARN'
  | 'SQUALL_INJECT_DOCUMENT'
  | 'SQUALL_OBSERVE_DOCUMENT'
  | 'SQUALL_REVERT_DOCUMENT'
  | 'SQUALL_INSPECT_DOCUMENT'
  | 'SQUALL_BOOT_ID_DOCUMENT'
  | 'SQUALL_LISTENERS_DOCUMENT'
  | 'SQUALL_HOST_FILES_BUCKET'
  | 'SQUALL_AGENT_SHA256'
  | 'SQUALL_AGENT_KEY'
  | 'SQUALL_RUNTIME_X64_KEY'
  | 'SQUALL_RUNTIME_ARM64_KEY';

/** The policy outgrows Lambda's 4 KB of environment, so it lies beside each function's code. */
export const BUNDLED_POLICY = 'policy.json';

/** Also beside the code, where there are clusters. It is large, so it is loaded only when one is called. */
export const BUNDLED_KUBERNETES = 'kubernetes.mjs';

export const GAUGE_NAMESPACE = 'Squall';

export type StackOutput =
  | 'ApiUrl'
  | 'KillFunctionName'
  | 'PrepareDocumentName'
  | 'TableName'
  | 'LeaseBucketName'
  | 'AuditBucketName'
  | 'TopicArn'
  | 'TriggerQueueUrl'
  | 'DeadLetterQueueUrl'
  | 'StateMachineArn'
  | 'RevertDocumentName'
  | 'ViewerPolicyArn'
  | 'OperatorPolicyArn'
  | 'ApproverPolicyArn';

/** Tells a stack that holds only Squall from a user's own that includes the construct. */
export const STACK_DESCRIPTION = 'Squall: chaos experiments that undo themselves';

/** Part of the logical id of the resource that holds back the stack's deletion while a fault may be left. */
export const CLEAN_EXIT = 'CleanExit';
