import type { Command } from 'commander';

export interface CommandEntry {
  summary: string;
  group: string;
  load(): Promise<{ register(command: Command): void }>;
}

function group(title: string, entries: Record<string, [string, CommandEntry['load']]>): [string, CommandEntry][] {
  return Object.entries(entries).map(([name, [summary, load]]) => [name, { summary, load, group: title }]);
}

/** Only the command that was asked for is loaded. */
export const commandTable = new Map<string, CommandEntry>([
  ...group('Write experiments:', {
    init: ['Write a squall.yaml and a first template', () => import('./commands/init.ts')],
    import: ['Turn Chaos Mesh, ChaosBlade and FIS experiments into templates', () => import('./commands/import.ts')],
    validate: ['Check templates and squall.yaml', () => import('./commands/validate.ts')],
    schedule: ["Show when a template's schedule fires", () => import('./commands/schedule.ts')],
    schema: ['Print the JSON Schema that gives completion in editors', () => import('./commands/schema.ts')],
    faults: ['List the faults and their arguments', () => import('./commands/faults.ts')],
    backtest: ["Replay a template's checks over past data", () => import('./commands/backtest.ts')],
    plan: ['Show what a run would touch, check and cost', () => import('./commands/plan.ts')],
  }),
  ...group('Run them:', {
    run: ['Run an experiment and show its verdict', () => import('./commands/run.ts')],
    inject: ['Run one fault with no template', () => import('./commands/inject.ts')],
    runs: ['List, show, abort and report on runs', () => import('./commands/runs.ts')],
    record: ['Record real traffic, here or on hosts', () => import('./commands/record.ts')],
    recordings: ['List, download, upload and delete stored recordings', () => import('./commands/recordings.ts')],
    replay: ['Send a recording to a service, and compare its answers', () => import('./commands/replay.ts')],
    status: ['Show what is faulted, quarantined or stopped right now', () => import('./commands/status.ts')],
    console: ['Open the web console on this machine', () => import('./commands/console.ts')],
    kill: ['Stop every run now, and refuse new ones', () => import('./commands/kill.ts')],
    findings: ['Show the weaknesses that runs have found', () => import('./commands/findings.ts')],
    score: ["Show each service's resilience score and trend", () => import('./commands/score.ts')],
  }),
  ...group('Leave them running:', {
    apply: ['Store templates and their schedules', () => import('./commands/apply.ts')],
    templates: ['List and show the applied templates', () => import('./commands/templates.ts')],
    approve: ['Let templates run unattended', () => import('./commands/approve.ts')],
    renew: ['Put off the expiry of templates', () => import('./commands/renew.ts')],
    pause: ['Stop templates, and their live runs, until resumed', () => import('./commands/pause.ts')],
    resume: ['Let paused templates run again', () => import('./commands/resume.ts')],
    delete: ['Remove templates and their schedules', () => import('./commands/delete.ts')],
    audit: ['List, verify and export the audit trail', () => import('./commands/audit.ts')],
  }),
  ...group('Set up:', {
    demo: ['See two experiments run in a temporary sandbox', () => import('./commands/demo.ts')],
    sandbox: ['Run a local AWS with real hosts, and need no account', () => import('./commands/sandbox.ts')],
    hosts: ['List hosts, opt them in, install tools and end quarantines', () => import('./commands/hosts.ts')],
    deploy: ['Create or update the stack in your AWS account', () => import('./commands/deploy.ts')],
    destroy: ['Remove the stack, and say what it keeps', () => import('./commands/destroy.ts')],
    completion: ['Print a completion script for bash, zsh or fish', () => import('./commands/completion.ts')],
    doctor: ['Check the deployment and its hosts, and send a test page', () => import('./commands/doctor.ts')],
  }),
]);
