import type { CommandDocument } from './documents.ts';

export function bootIdDocument(): CommandDocument {
  const inputs = { timeoutSeconds: '30', runCommand: ['cat /proc/sys/kernel/random/boot_id'] };
  return {
    schemaVersion: '2.2',
    description: "Prints the host's boot id, by which Squall proves a reboot. It changes nothing.",
    parameters: {},
    mainSteps: [{ action: 'aws:runShellScript', name: 'bootId', inputs }],
  };
}
