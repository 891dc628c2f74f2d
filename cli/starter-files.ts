import { createHash } from 'node:crypto';

export const SCHEMA_FOLDER = '.squall';

/** One line of YAML that reads back as this text, inside braces too. */
const quoted = (text: string): string => (/^(?!null$)[a-z][\w-]*$/i.test(text) ? text : JSON.stringify(text));

export interface StarterSettings {
  app: string;
  url: string;
  guardUrl: string;
  /** The port on which the app's server listens on each host. */
  port: string;
}

/** `app` as a part of a template id or a host name. */
export function getAppSlug(app: string): string {
  const words: string[] = app.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  // Ids are ASCII, so two names in another script need something else to tell them apart.
  if (/[^ -~]/.test(app)) words.push('app', createHash('sha256').update(app).digest('hex').slice(0, 6));
  return words.join('-').slice(0, 50) || 'app';
}

export function starterId(app: string): string {
  return `${getAppSlug(app)}-freeze`;
}

export function starterPolicy(app: string): string {
  return `# yaml-language-server: $schema=${SCHEMA_FOLDER}/policy.schema.json
# One deployment of Squall. \`squall deploy\` ships this file, and no template can change it.
preset: production # at most 30% of a service at once; staging allows 100%
approval: other # who approves a template for unattended runs; self suits a team of one

# Nothing runs unattended until Squall has somewhere to page.
# page: oncall
# channels:
#   oncall: { slack: /squall/oncall-webhook } # a Parameter Store name; or sns, dingtalk, webhook

# Metrics that templates may name.
# metrics:
#   latency-p99:
#     namespace: AWS/ApplicationELB
#     name: TargetResponseTime
#     dimensions: { LoadBalancer: app/NAME/ID }
#     stat: p99

apps:
  ${quoted(app)}:
    deployments: [] # such as { source: codedeploy, application: shop }; no run starts during one
`;
}

export function starterTemplate({ app, url, guardUrl, port }: StarterSettings): string {
  return `# yaml-language-server: $schema=../${SCHEMA_FOLDER}/template.schema.json
id: ${starterId(app)}
description: Clients should still be served while the server on one host is frozen.
target:
  app: ${quoted(app)} # among hosts tagged squall=inject
  instance: 1
faults:
  - type: process-pause # \`squall faults\` lists the others
    args: { port: ${port}, duration: 10s } # the port on which the server listens on its host
traffic: # sent from another host tagged squall=inject; the run fails if 1% or more of the requests fail for 2s
  requests:
    - ${quoted(url)}
  rate: 20/s
observability:
  guards: # a guard that trips undoes the fault at once
    - { http: ${quoted(guardUrl)}, status: [2xx, 3xx], timeout: 2s }
  # assertion:
  #   - { metric: traffic-p99, operator: "<", threshold: 500, for: 3s } # in milliseconds
# schedule:
#   cron: 0 10 * * TUE
#   timezone: UTC
`;
}
