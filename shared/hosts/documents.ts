import type { CommandDocument } from '../documents/documents.ts';
import { PRELUDE } from '../documents/prelude.ts';
import { allTools, packagesOf } from './tools.ts';

/** The host fetches it as root, so no other path is admitted. The bucket may be in the host name or the path. */
const PROBE_URL = 'https?://[A-Za-z0-9.:-]+(/[a-z0-9.-]+)?/probe[?][A-Za-z0-9._~:/&=%+-]+';

const HAS_FUNCTION = 'has() { command -v "$1" >/dev/null; }';

function document(
  description: string,
  parameter: [name: string, description: string, pattern: string],
  timeoutSeconds: number,
  script: string,
): CommandDocument {
  const inputs = {
    timeoutSeconds: String(timeoutSeconds),
    runCommand: [PRELUDE, HAS_FUNCTION, script].join('\n').split('\n'),
  };
  return {
    schemaVersion: '2.2',
    description,
    parameters: { [parameter[0]]: { type: 'String', description: parameter[1], allowedPattern: `^${parameter[2]}$` } },
    mainSteps: [{ action: 'aws:runShellScript', name: 'main', inputs }],
  };
}

/** Plain `sh`, so that looking at a host downloads nothing onto it. `parseInspection` reads what it prints. */
export function inspectDocument(): CommandDocument {
  return document(
    'Says which tools and which Squall agent the host has, and whether it reaches S3. It changes nothing.',
    ['probeUrl', 'A presigned URL of the probe in the lease bucket.', PROBE_URL],
    30,
    `absent=
for tool in ${allTools().join(' ')}; do has "$tool" || absent="$absent $tool"; done
echo "absent$absent"
# shellcheck disable=SC2012
echo "agent $(ls -t "$SQUALL_HOME/agent" 2>/dev/null | head -n 1)"
echo "processor $(uname -m)"
echo "confined \${SQUALL_PROCESS_SCOPE:+yes}"
echo "s3 $(curl -fsS --max-time 4 -o /dev/null '{{ probeUrl }}' 2>&1 && echo ok)"`,
  );
}

export function prepareDocument(): CommandDocument {
  const cases = allTools().flatMap((tool) => {
    const packages = packagesOf(tool);
    return packages ? `    ${tool}) apt=${packages.apt} rpm=${packages.rpm} ;;` : [];
  });
  return document(
    "Installs tools that Squall's faults need, through the host's package manager.",
    ['tools', 'The tools, separated by commas.', '[a-z0-9.,-]+'],
    900,
    `# After an installation, Ubuntu would restart the services whose libraries have changed.
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
umask 022
updated=
install() {
  if command -v apt-get >/dev/null; then
    [ -n "$updated" ] || apt-get update -qq
    apt-get install -y -qq --no-install-recommends "$apt"
  elif command -v dnf >/dev/null; then dnf install -y -q "$rpm"
  elif command -v yum >/dev/null; then yum install -y -q "$rpm"
  else echo 'This host has no apt-get, dnf or yum.'
  fi
}
# One at a time, so that a package which this distribution lacks does not hold up the rest.
for tool in $(echo '{{ tools }}' | tr , ' '); do
  has "$tool" && continue
  case $tool in
${cases.join('\n')}
    *) echo "failed $tool Squall does not install it."; continue ;;
  esac
  why=$(install 2>&1 </dev/null | tail -n 1 | cut -c 1-150)
  updated=yes
  hash -r
  if has "$tool"; then echo "installed $tool"; else echo "failed $tool $why"; fi
done`,
  );
}
