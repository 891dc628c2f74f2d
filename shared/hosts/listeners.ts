import type { CommandDocument } from '../documents/documents.ts';
import { PRELUDE } from '../documents/prelude.ts';
import type { Listener } from '../ports/instances.ts';

/** Reads /proc alone, since a minimal image may lack `ss`. A socket of the kernel, such as nfsd's, has no owner. */
const LISTENERS_SCRIPT = `${PRELUDE}
[ -r /proc/net/tcp ] && range=$(cat /proc/sys/net/ipv4/ip_local_port_range) || exit 1
low=\${range%%[!0-9]*} high=\${range##*[!0-9]}
sockets=$(grep -hsE '^ *[0-9]+: [^ ]+ [^ ]+ 0A ' /proc/net/tcp /proc/net/tcp6)
patterns=$(echo /fd:; echo "$sockets" | while read -r _ _ _ _ _ _ _ _ _ inode _; do echo "socket:[$inode]"; done)
# shellcheck disable=SC2010
owners=$(ls -l /proc/[0-9]*/fd 2>/dev/null | grep -F "$patterns" | while read -r line; do
  case $line in /proc/*) pid=\${line#/proc/} ;; *) echo "\${line##* } \${pid%%/*}" ;; esac
done)

is_loopback() { case $1 in ??????7F:* | *FFFF0000??????7F:* | 00000000000000000000000001000000:*) ;; *) false ;; esac; }
has_terminal() { grep -qsE '[)] . [0-9]+ [0-9]+ [0-9]+ [1-9][^)]*$' "/proc/$1/stat"; }
is_in_login_session() { grep -qsE '/session-[^/]*[.]scope' "/proc/$1/cgroup"; }
# Port forwards, and local tools in a terminal. An application that was started by hand still counts.
is_per_session() {
  case $3 in
    sshd-session | ssm-session-wor | session-manager) ;;
    sshd) is_in_login_session "$2" || is_loopback "$1" ;;
    *) is_loopback "$1" && has_terminal "$2" && is_in_login_session "$2" ;;
  esac
}

echo "$sockets" | while read -r _ address _ _ _ _ _ _ _ inode _; do
  [ -n "$inode" ] || continue
  port=$((0x\${address#*:}))
  pid=$(echo "$owners" | grep -F -m 1 "socket:[$inode] ")
  pid=\${pid##* }
  # A host that is only a process tree shares its network with the machine.
  [ -z "\${SQUALL_PROCESS_SCOPE:-}" ] ||
    grep -qszxF "SQUALL_PROCESS_SCOPE=$SQUALL_PROCESS_SCOPE" "/proc/\${pid:-0}/environ" || continue
  # The kernel chose a port in the ephemeral range, unless the command line names it.
  [ "$port" -lt "$low" ] || [ "$port" -gt "$high" ] || grep -qsaw "$port" "/proc/\${pid:-0}/cmdline" || continue
  program=$(tr -cd '[:print:]' 2>/dev/null <"/proc/\${pid:-0}/comm")
  is_per_session "$address" "\${pid:-0}" "$program" || echo "$port \${program:-unknown}"
done | sort -nu
echo end`;

export function listenersDocument(): CommandDocument {
  const inputs = { timeoutSeconds: '30', runCommand: LISTENERS_SCRIPT.split('\n') };
  return {
    schemaVersion: '2.2',
    description: "Prints the host's listening TCP ports, by which Squall proves a recovery. It changes nothing.",
    parameters: {},
    mainSteps: [{ action: 'aws:runShellScript', name: 'listeners', inputs }],
  };
}

/** Undefined unless `output` is complete. Run Command truncates it at 2,500 characters. */
export function parseListeners(output: string): Listener[] | undefined {
  if (!/^end$/m.test(output)) return undefined;
  return [...output.matchAll(/^(\d+) (.+)$/gm)].map(([, port, program = '']) => ({ port: Number(port), program }));
}
