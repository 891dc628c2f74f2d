import { PRELUDE } from './prelude.ts';
import { UNDO_STEP_FUNCTION } from './undo-step.ts';

/** Follows `untouched` when the host has no record of the step. That proves nothing for a host that had received it. */
export const NO_JOURNAL = 'no-journal';

/** Prints what shows that Squall has acted on this host. Without a journal, none of it can be attributed to a step. */
const FIND_TRACES_FUNCTION = `find_traces() {
  grep -qszF "$SQUALL_HOME/agent/" /proc/[0-9]*/cmdline && echo 'an agent or one of its children is running'
  grep -qszF "$SQUALL_HOME/runs/$step/" /proc/[0-9]*/cmdline && echo 'its watchdog is running'
  grep -qszF "SQUALL_STARTED_BY=$SQUALL_HOME/runs/$step" /proc/[0-9]*/environ && echo 'a process that it started is running'
  # A host that is only a process tree shares the rest with its machine.
  [ -z "\${SQUALL_PROCESS_SCOPE:-}" ] || return 0
  for listing in 'nft list tables' iptables-save ip6tables-save 'ip -o link show'; do
    $listing 2>/dev/null | grep -qi squall && echo "the output of $listing names Squall"
  done
  for path in "/etc/systemd/system/squall-boot-$step".*; do [ ! -e "$path" ] || echo "$path exists"; done
}`;

/**
 * All that it asks of the agent that injected is `runs/<run>.<step>/undo.sh`, or `runs/<run>.<step>.<scope>/undo.sh`.
 * It writes a marker, then looks for that directory; an agent creates the directory, then looks for the marker. So one
 * sees the other.
 */
export const REVERT_SCRIPT = `${PRELUDE}
step='{{ runId }}.{{ step }}'
force='{{ force }}'
${UNDO_STEP_FUNCTION}
${FIND_TRACES_FUNCTION}

# The second root is in memory, for when the disk is full.
marked=
for root in "$SQUALL_HOME" "$SQUALL_RUN"; do
  mkdir -p "$root/reverted/$step" 2>/dev/null && marked=yes
done

caller=revert
[ "$force" != true ] || caller=force
names=$(for parent in "$SQUALL_HOME/runs" "$SQUALL_RUN/runs" "$SQUALL_RUN/held"; do
  for path in "$parent/$step" "$parent/$step".*; do [ ! -e "$path" ] || echo "\${path##*/}"; done
done | sort -u)

if [ -z "$names" ]; then
  traces=$(find_traces | tr '\\n' ';')
  if [ -n "$traces" ]; then
    echo "squall dirty - unknown: step $step has no journal, but \${traces%;}"
    exit 1
  fi
  if [ -z "$marked" ]; then
    echo "squall dirty - the step has no journal, and the marker that stops a late inject cannot be written to $SQUALL_HOME or $SQUALL_RUN"
    exit 1
  fi
  echo 'squall untouched ${NO_JOURNAL}'
  exit 0
fi

# The scopes are undone concurrently. One that prints no result is not known to be clean.
lines=$(for name in $names; do
  { line=$(undo_step "$SQUALL_HOME/runs/$name" "$SQUALL_RUN/runs/$name" "$caller" | grep -m 1 '^squall ') ||
      line="squall dirty - unknown: the undo of $name failed"
    printf '%s\\n' "$line"; } &
done)
left=$(printf '%s\\n' "$lines" | grep '^squall dirty - ' | cut -c 16- | tr '\\n' ';')
if [ -n "$left" ]; then
  printf 'squall dirty - %s\\n' "\${left%;}"
  exit 1
fi
printf '%s\\n' "$lines" | grep -m 1 '^squall clean ' && exit 0
if [ "$(printf '%s\\n' "$lines" | grep -c '^squall untouched ')" != "$(printf '%s\\n' "$names" | grep -c .)" ]; then
  echo "squall dirty - unknown: an undo of step $step printed no result"
  exit 1
fi
echo 'squall untouched -'`;
