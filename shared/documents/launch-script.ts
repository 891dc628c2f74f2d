import libatomic from './libatomic/compiled.json' with { type: 'json' };
import { PRELUDE } from './prelude.ts';

export interface LaunchOptions {
  /** An `observe` document's agent refuses every plan that holds a fault. */
  mode: 'inject' | 'observe';
  agentSha256: string;
  runtimeSha256: { x64: string; arm64: string };
}

// The agent mostly waits, so it gives up V8's compilers, helper threads and young-generation space for a small footprint.
const NODE_FLAGS = '--max-semi-space-size=1 --jitless --single-threaded --v8-pool-size=1';
// Fixed thresholds make glibc give back the megabytes that parsing the bundle took.
const MALLOC = 'glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=32768:glibc.malloc.trim_threshold=32768';

export function launchScript({ mode, agentSha256, runtimeSha256 }: LaunchOptions): string {
  for (const hash of [agentSha256, runtimeSha256.x64, runtimeSha256.arm64]) {
    if (!/^[0-9a-f]{64}$/.test(hash)) throw new Error(`"${hash}" is not a SHA-256 hash in lower-case hex.`);
  }
  return `${PRELUDE}
refuse() { printf 'squall refused %s %s\\n' "$1" "$2"; exit 1; }
need() { for tool; do command -v "$tool" >/dev/null || refuse missing-tool "This host has no $tool. Install it."; done; }
matches() { [ -f "$1" ] && sum=$(sha256sum <"$1") && [ "\${sum%% *}" = "$2" ]; }

# Leaves the checked download in $work/file.
download() {
  need curl
  work=$(mktemp -d "$SQUALL_HOME/downloads/XXXXXX" 2>&1) || refuse no-space "Cannot write to $SQUALL_HOME: $work"
  trap 'rm -rf "$work"' EXIT
  why=$(curl -fsS --retry 2 --connect-timeout 5 --max-time 90 -o "$work/file" "$2" 2>&1) ||
    refuse download-failed "Cannot fetch the $1 into $SQUALL_HOME. Check free disk and the route to S3. $why"
  matches "$work/file" "$3" || refuse bad-hash "The downloaded $1 does not have the SHA-256 hash $3. Deploy again."
}
install_as() {
  { sync "$1" && mkdir -p "\${2%/*}" && mv -f "$1" "$2"; } || refuse no-space "Cannot write $2. Free some disk."
}

need flock setsid timeout sha256sum grep
case $(uname -m) in
  x86_64) runtime_hash=${runtimeSha256.x64} runtime_url='{{ runtimeX64Url }}' libatomic=${libatomic.x64} ;;
  aarch64) runtime_hash=${runtimeSha256.arm64} runtime_url='{{ runtimeArm64Url }}' libatomic=${libatomic.arm64} ;;
  *) refuse unsupported "Squall runs on x86_64 and aarch64, and this host is $(uname -m)." ;;
esac
runtime=$SQUALL_HOME/runtime/$runtime_hash
node=$runtime/node
agent=$SQUALL_HOME/agent/${agentSha256}.cjs
[ -d "$SQUALL_HOME/downloads" ] || mkdir -p "$SQUALL_HOME/downloads" 2>/dev/null

if ! matches "$agent" ${agentSha256}; then
  download agent '{{ agentUrl }}' ${agentSha256}
  install_as "$work/file" "$agent"
  rm -rf "$work"
fi
if [ ! -x "$node" ]; then
  need tar gzip base64
  download runtime "$runtime_url" "$runtime_hash"
  why=$(tar -xzof "$work/file" -C "$work" package/bin/node 2>&1) || refuse no-space "Cannot unpack the runtime: $why"
  echo "$libatomic" | base64 -d | gzip -d >"$work/libatomic.so.1" || refuse no-space "Cannot write to $work."
  # Another build of Node may need the host's complete library.
  LD_LIBRARY_PATH=$work "$work/package/bin/node" -v >/dev/null 2>&1 && install_as "$work/libatomic.so.1" "$runtime/libatomic.so.1"
  # Last, since it marks the runtime as complete.
  install_as "$work/package/bin/node" "$node"
  rm -rf "$work"
fi
library_path=$runtime\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# The agent answers on descriptor 3. The plan goes in its environment, because anyone can read a command line.
read -r shell _ </proc/self/stat
unset NODE_OPTIONS
line=$({
  LD_LIBRARY_PATH=$library_path GLIBC_TUNABLES=${MALLOC} \\
  SQUALL_PLAN='{{ plan }}' SQUALL_SHELL=$shell setsid "$node" ${NODE_FLAGS} \\
    "$agent" ${mode} 3>&1 </dev/null >/dev/null 2>&1 &
} | timeout 60 head -n 1)
if [ -z "$line" ]; then
  why=$(LD_LIBRARY_PATH=$library_path "$node" --version 2>&1) || refuse unsupported "Node does not run here; it needs glibc 2.28 or later. $why"
  # Not a refusal: the agent may yet start, so the host must be reverted.
  echo 'The agent gave no answer.'
  exit 1
fi
printf '%s\\n' "$line"
[ "$line" = 'squall started -' ]`;
}
