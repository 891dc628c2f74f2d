import { HOST_PATH } from '../shared/documents/prelude.ts';
import type { ProcessId, Undo } from '../shared/faults/host.ts';
import { quote } from '../shared/faults/shell.ts';
import { HOLD_FUNCTIONS } from './scope/hold-script.ts';

/** Marks whatever a step's faults start, so that forced clean-up finds even what has left its session. */
export const STARTED_BY = 'SQUALL_STARTED_BY';

/** The values of a step's `state` file once an undo has begun. */
export const UNDO_CALLERS = ['agent', 'watchdog', 'backstop', 'revert', 'reboot'];
export const JOURNAL_HEADER = '# Squall undo journal, format 1';
/** The path of the private copy, for a process that has inherited it as descriptor 3. */
export const PRIVATE_COPY = '/proc/self/fd/3';

/** `load_entries` sets `entries` to the journal's lines, newest first, and fails when no copy is intact. */
const JOURNAL_FUNCTIONS = `reverse_entries() {
  # A last line without its line break was never synced, so its change was never made, and read skips it.
  while IFS= read -r line; do
    case $line in 'entry '* | '${JOURNAL_HEADER}') entries="$line$NL$entries" ;; esac
  done
}
load_entries() {
  entries=
  if [ "$0" = ${PRIVATE_COPY} ]; then reverse_entries </proc/self/fd/7; return; fi
  for copy in "$mirror" "$folder"; do
    if [ ! -f "$copy/journal" ] || [ ! -f "$copy/journal.sha256" ]; then continue; fi
    read -r size hash <"$copy/journal.sha256" || continue
    text=$(head -c "$size" "$copy/journal"; echo .)
    [ "$(printf %s "\${text%.}" | sha256sum)" = "$hash  -" ] || continue
    entries=$(printf %s "\${text%.}" | { reverse_entries; printf %s "$entries"; })
    return
  done
  return 1
}
has_marker() { [ -e "$mirror/$1" ] || [ -e "$folder/$1" ]; }
set_marker() { true >"$mirror/$1"; true >"$folder/$1"; } 2>/dev/null`;

/** What journal entries may call. Each takes a pid and its start time. */
const PROCESS_FUNCTIONS = `inspect() {
  stat=
  { while IFS= read -r part; do stat="$stat$part"; done <"/proc/$1/stat"; } 2>/dev/null
  [ -n "$stat" ] || return 1
  # shellcheck disable=SC2086
  set -- \${stat##*) }
  state=$1 started=\${20}
}
is_running() { inspect "$1" && [ "$started" = "$2" ] && [ "$state" != Z ]; }
is_stopped() { is_running "$1" "$2" && [ "$state" = T ]; }
signal_process() { is_running "$1" "$2" && kill "-$3" "$1"; }

# A pid is not handed out again while its session lives, so another start time means that the session is over.
is_reused() { inspect "$1" && [ "$started" != "$2" ]; }
members() { is_reused "$1" "$2" || grep -lsE "[)] [^ZX] [0-9]+ [0-9]+ $1 [^)]*$" /proc/[0-9]*/stat; }
kill_listed() { for file in $1; do file=\${file#/proc/}; kill -KILL "\${file%/*}" 2>/dev/null; done; }
session_ended() { [ -z "$(members "$1" "$2")" ]; }
end_session() {
  is_reused "$1" "$2" || kill -KILL "-$1" 2>/dev/null
  for _ in 1 2 3 4 5; do
    found=$(members "$1" "$2")
    [ -n "$found" ] || return 0
    kill_listed "$found"
  done
}`;

export interface UndoFacts {
  folder: string;
  /** The copy of `folder` in memory. */
  mirror: string;
  boot: string;
  agent: ProcessId;
  /** Removed last, once every change is gone. */
  bootUnit: string[];
  /** Where a container's network namespace and files are held. Absent for a machine. */
  held?: string;
}

/** The script that undoes one step. Its writes are all optional, so it works on a full or read-only disk. */
export function undoScript({ folder, mirror, boot, agent, bootUnit, held = '' }: UndoFacts): string {
  return `#!/bin/sh
# Undoes one step of a Squall run, newest change first. Safe to repeat.
# Usage: sh undo.sh [revert|force]
# shellcheck disable=SC2317
PATH=${HOST_PATH} LC_ALL=C
export PATH LC_ALL
folder=${quote(folder)}
mirror=${quote(mirror)}
injected_in=${quote(boot)}
held=${quote(held)}
NL='
'
${PROCESS_FUNCTIONS}

${HOLD_FUNCTIONS}

${JOURNAL_FUNCTIONS}

if [ "\${1:-}" = entry ]; then
  undo=$2 gone=$3
  (eval "$undo")
  for pause in 0.005 0.01 0.02 0.05 0.1 0.3 0.5; do
    (eval "$gone") && exit 0
    sleep "$pause"
  done
  (eval "$gone")
  exit
fi

# Each entry runs this script again, through a descriptor, because its path may be deleted meanwhile.
exec 7<"$0"
caller=\${1:-revert} only_fault=\${2:-}
# When the boot cannot be told, nothing may be skipped.
if read -r boot </proc/sys/kernel/random/boot_id && inspect 1; then boot=$boot.$started; else boot=$injected_in; fi
end_agent() { [ "$boot" != "$injected_in" ] || end_session ${agent.pid} ${agent.startTime}; }
end_started() { kill_listed "$(grep -lszxF "${STARTED_BY}=$folder" /proc/[0-9]*/environ)"; }

# The lock went with a deleted mirror, so a tool that is still making a change has to be killed.
[ -d "$mirror" ] || end_started
for copy in "$mirror" "$folder"; do [ -d "$copy" ] || (umask 077; mkdir -p "$copy") 2>/dev/null; done

by=
for copy in "$folder" "$mirror"; do
  { [ -f "$copy/state" ] && read -r line <"$copy/state"; } 2>/dev/null || continue
  case $line in ${UNDO_CALLERS.join(' | ')}) by=$line ;; esac
done
# Closing the step comes first: the agent starts no change once either state names a caller. Overwriting takes no space.
if [ -z "$by$only_fault" ]; then
  by=$caller
  [ "$by" != force ] || by=revert
  [ "$boot" = "$injected_in" ] || by=reboot
  for copy in "$mirror" "$folder"; do { printf '%-8s\\n' "$by" 1<>"$copy/state"; } 2>/dev/null; done
fi

case $caller in
  watchdog) end_agent ;;
  force) has_marker clean || end_agent; end_started ;;
esac

# The agent and its tools hold this lock while they make changes. Whoever keeps it too long is stuck.
if ! { command exec 9<"$mirror" && flock -w 3 9; } 2>/dev/null; then
  [ "$caller" = agent ] || end_agent
  end_started
  [ "$caller" = force ] || flock -w 35 9 2>/dev/null
fi

left=
entry() {
  has_marker "done.$1" && return 0
  [ -z "$only_fault" ] || [ "$only_fault" = "$2" ] || return 0
  [ "$3" = disk ] || [ "$boot" = "$injected_in" ] || return 0
  is_released && return 0
  if in_scope timeout -s KILL 30 sh /proc/self/fd/7 entry "$5" "$6" "$folder" </dev/null >/dev/null 2>&1 9<&-; then
    set_marker "done.$1"
  else
    left="$left$4$NL"
  fi
}

is_journal_lost=
if ! load_entries 2>/dev/null; then
  is_journal_lost=yes
  has_marker clean || left="unknown: neither $folder nor $mirror has an intact journal$NL"
fi
hold_again
eval "$entries" 2>/dev/null
if [ -z "$left$only_fault" ]; then
  release || left="the mounts in $held$NL"
  for file in ${bootUnit.map(quote).join(' ')}; do
    [ -e "$file" ] || [ -L "$file" ] || continue
    rm -f "$file" 2>/dev/null
    [ ! -e "$file" ] || left="$left$file$NL"
  done
fi
if has_marker differences; then
  left="$left$(cat "$mirror/differences" "$folder/differences" 2>/dev/null | sort -u)$NL"
fi

if [ -n "$left" ]; then
  printf 'squall dirty - %s\\n%s' "$(printf %s "\${left%"$NL"}" | tr '\\n' ';')" "$left"
  exit 1
fi
[ -n "$only_fault" ] || set_marker clean
if [ -n "$entries$is_journal_lost" ]; then echo "squall clean \${by:-revert}"; else echo 'squall untouched -'; fi
# In the private copy, the journal follows.
exit 0
`;
}

export function oneLine(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ').slice(0, 1000);
}

/** One line of the journal. `fault` is the fault's position in its step. */
export function journalLine(serial: number, fault: number, { what, undo, gone, survivesReboot }: Undo): string {
  const words = [serial, fault, survivesReboot ? 'disk' : 'boot', oneLine(what), undo.script, gone.script];
  return `entry ${words.map((word) => quote(word).replaceAll('\n', `'"$NL"'`)).join(' ')}\n`;
}

/**
 * Each line from the agent gives the seconds to wait for the next, and the uptime past which the fault must be gone.
 * End of input means that the agent died; silence, that it is frozen or has no fresh lease.
 */
export const WATCHDOG_SCRIPT = `#!/bin/sh
# Runs undo.sh unless the agent keeps vouching for the fault.
# The braces make the shell parse the whole script first, so damage to the file cannot affect it.
{
folder=\${0%/*} patience=$1 deadline=$2 mirror=$3 caller=watchdog
# The backstop waits for this lock.
exec 8<"$mirror/watchdog.sh"
flock 8
echo armed
exec >/dev/null
while read -r now _ </proc/uptime; remaining=$((deadline - \${now%.*})); [ "$remaining" -gt 0 ]; do
  [ "$patience" -le "$remaining" ] || patience=$remaining
  # shellcheck disable=SC2016
  line=$(timeout -s KILL "$patience" sh -c 'read -r line && echo "$line"') || break
  case $line in
    clean) exit 0 ;;
    dirty) caller=revert; break ;;
  esac
  patience=\${line% *} deadline=\${line#* }
done
for pause in 1 2 4 8 15 30 60 120 300 0; do
  sh ${PRIVATE_COPY} "$caller" '' "$folder" && exit 0
  sleep "$pause"
done
exit 1
}
`;
