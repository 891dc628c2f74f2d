import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { UNDO_STEP_FUNCTION } from '../shared/documents/undo-step.ts';
import { pause } from './ending.ts';
import { syncToDisk, tryTo } from './files.ts';
import type { JournalStore } from './journal-store.ts';
import { PROCESS_SCOPE } from './places.ts';
import { runTool } from './tools.ts';

const UNITS = '/etc/systemd/system';
const START_WITHIN_MS = 2000;

/** The watchdog holds a lock on the mirror of its script for as long as it lives. After a reboot nobody does. */
export const BACKSTOP_SCRIPT = `#!/bin/sh
# systemd runs this, and starts it again if it is killed. It runs undo.sh once the watchdog is gone or overdue.
{
${UNDO_STEP_FUNCTION}
folder=$2 mirror=$3 pause=1
[ ! -e "$mirror/watchdog.sh" ] || flock -w "$1" "$mirror/watchdog.sh" true
until undo_step "$folder" "$mirror" backstop >/dev/null; do
  [ -d "$folder" ] || [ -d "$mirror" ] || exit 0
  sleep "$pause"
  [ "$pause" -gt 200 ] || pause=$((pause * 2))
done
exit 0
}
`;

const hasSystemd = (): boolean => !PROCESS_SCOPE && existsSync('/run/systemd/system');

/** The unit that undoes a step at boot, and the link that enables it. undo.sh removes both. */
export function bootUnitFiles(stepName: string): [unit: string, link: string] {
  const name = `squall-boot-${stepName}.service`;
  return [`${UNITS}/${name}`, `${UNITS}/multi-user.target.wants/${name}`];
}

/** A transient unit, which systemd forgets when it ends. Without it the revert document is the second line. */
export async function startBackstop(
  stepName: string,
  { directory, mirror }: JournalStore,
  longestMs: number,
): Promise<void> {
  if (!hasSystemd()) return;
  const settings = ['Restart=on-failure', 'RestartSec=1', 'OOMScoreAdjust=-1000', 'DefaultDependencies=no'];
  const options = [`--unit=squall-undo-${stepName}`, '--collect', ...settings.map((one) => `--property=${one}`)];
  const command = ['/bin/sh', `${mirror}/backstop.sh`, String(Math.ceil(longestMs / 1000)), directory, mirror];
  // A slow systemd does not hold up the step, and still gets to start the unit.
  await Promise.race([runTool(['systemd-run', ...options, ...command]).catch(() => {}), pause(START_WITHIN_MS)]);
}

/** systemd reads it at the next boot, so it need not reload now. */
export function installBootUnit(stepName: string, { directory, mirror }: JournalStore): void {
  const [unit, link] = bootUnitFiles(stepName);
  if (!hasSystemd() || existsSync(link)) return;
  const text = `[Unit]
Description=Undo what Squall step ${stepName} left on disk
RequiresMountsFor=${directory}

[Service]
ExecStart=/bin/sh ${directory}/backstop.sh 0 ${directory} ${mirror}
`;
  tryTo(() => {
    syncToDisk(`${directory}/backstop.sh`);
    writeFileSync(unit, text, { mode: 0o644, flush: true });
    mkdirSync(dirname(link), { recursive: true, mode: 0o755 });
    symlinkSync(unit, link);
    for (const path of [link, unit]) syncToDisk(dirname(path));
  });
}
