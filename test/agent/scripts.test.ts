import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { BACKSTOP_SCRIPT } from '../../agent/backstop.ts';
import { undoScript, WATCHDOG_SCRIPT } from '../../agent/scripts.ts';
import { launchDocument, revertDocument } from '../../shared/documents/documents.ts';
import { RUNTIME } from '../../shared/documents/runtime.ts';
import { listenersDocument } from '../../shared/hosts/listeners.ts';
import { systemTools } from '../support/system-tools.ts';

const text = ({ mainSteps }) => mainSteps[0].inputs.runCommand.join('\n');

describe.runIf(systemTools({ shellcheck: 'shellcheck' }))('ShellCheck', () => {
  it.each([
    ['launch', text(launchDocument({ mode: 'inject', agentSha256: 'a'.repeat(64), runtimeSha256: RUNTIME.sha256 }))],
    ['revert', text(revertDocument())],
    [
      'undo',
      undoScript({ folder: '/a', mirror: '/m', boot: 'b', agent: { pid: 2, startTime: 3 }, bootUnit: ['/c', '/d'] }),
    ],
    ['listeners', text(listenersDocument())],
    ['backstop', BACKSTOP_SCRIPT],
    ['watchdog', WATCHDOG_SCRIPT],
  ])('finds nothing in the %s script', (_, input) => {
    const { status, stdout } = spawnSync('shellcheck', ['--shell=sh', '-'], { input, encoding: 'utf8' });
    expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
  });
});
