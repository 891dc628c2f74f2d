import { type LaunchOptions, launchScript } from './launch-script.ts';
import { REVERT_SCRIPT } from './revert-script.ts';

export interface DocumentParameter {
  type: 'String';
  description: string;
  /** Values are pasted into a root shell, so no pattern admits a quote, brace, dollar sign or line break. */
  allowedPattern: string;
  default?: string;
}

/** The content of an SSM Command document. */
export interface CommandDocument {
  schemaVersion: '2.2';
  description: string;
  parameters: Record<string, DocumentParameter>;
  mainSteps: [{ action: 'aws:runShellScript'; name: string; inputs: { timeoutSeconds: string; runCommand: string[] } }];
}

function parameter(description: string, pattern: string): DocumentParameter {
  return { type: 'String', description, allowedPattern: `^${pattern}$` };
}

function oneStep(name: string, timeoutSeconds: number, script: string): CommandDocument['mainSteps'] {
  const inputs = { timeoutSeconds: String(timeoutSeconds), runCommand: script.split('\n') };
  return [{ action: 'aws:runShellScript', name, inputs }];
}

const URL_PATTERN = 'https?://[A-Za-z0-9._~:/?&=%+-]+';

export function launchDocument(options: LaunchOptions): CommandDocument {
  const purpose = options.mode === 'inject' ? 'inject a fault under a lease' : 'run guards; it injects nothing';
  return {
    schemaVersion: '2.2',
    description: `Starts Squall's agent to ${purpose}.`,
    parameters: {
      plan: parameter('One step of a run, as base64 JSON.', '[A-Za-z0-9+/]+={0,2}'),
      agentUrl: parameter("Where to fetch the agent's bundle.", URL_PATTERN),
      runtimeX64Url: parameter('Where to fetch Node for x86_64.', URL_PATTERN),
      runtimeArm64Url: parameter('Where to fetch Node for aarch64.', URL_PATTERN),
    },
    mainSteps: oneStep('launch', 300, launchScript(options)),
  };
}

export function revertDocument(): CommandDocument {
  return {
    schemaVersion: '2.2',
    description: "Undoes one step of a Squall run from the host's journal, and stops a late inject.",
    parameters: {
      runId: parameter('The run.', 'run-[0-9a-f]{16}'),
      step: parameter("The step's number.", '(0|[1-9][0-9]{0,5})'),
      force: { ...parameter('Also kill everything that the fault started.', '(true|false)'), default: 'false' },
    },
    mainSteps: oneStep('revert', 300, REVERT_SCRIPT),
  };
}
