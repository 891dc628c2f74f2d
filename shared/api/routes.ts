import type { AuditRecord } from '../audit/record.ts';
import type { Verification } from '../audit/verification.ts';
import type { Blocker, Stamp, TemplateVersion, TemplateView } from '../governance/stored-template.ts';
import type { Inspection } from '../hosts/inspect.ts';
import type { Policy } from '../policy/policy.ts';
import type { UploadForm } from '../ports/leases.ts';
import type { Finding } from '../results/finding.ts';
import type { ServiceScore } from '../results/scores.ts';
import type { HostView, KillSwitch, Status } from '../run/fleet-state.ts';
import type { Outcome, Plan, RunSummary, RunView } from '../run/run.ts';
import type { Slot } from '../schedule/slots.ts';
import type { Template } from '../template/template.ts';
import type { StoredRecording } from '../traffic/stored/catalogue.ts';
import type { PartLink } from '../traffic/stored/parts.ts';
import type { SelfCheckResult } from '../triggers/self-check-result.ts';

export type Role = 'viewer' | 'operator' | 'approver';

/** A template's text. The API validates it again, against the deployed policy. */
export interface TemplateSource {
  file: string;
  text: string;
  vars: Record<string, string>;
}

export type Subject = { templateId: string } | { source: TemplateSource };

export interface Page<T> {
  items: T[];
  next: string | null;
}

export interface Applied {
  id: string;
  version: number;
  change: 'created' | 'updated' | 'unchanged';
  /** What still keeps the schedule or triggers from firing, and the command that mends each. */
  blockers: Blocker[];
  /** When the schedule is next due. */
  nextAt: number | null;
}

export interface Upcoming {
  id: string;
  name?: string;
  blockers: Blocker[];
  slots: Slot[];
  /** Whether the week has slots after these. */
  more: boolean;
}

export interface ServiceSummary extends Pick<ServiceScore, 'app' | 'score' | 'regressions'> {
  /** The latest scores, oldest first. */
  trend: number[];
  /** The latest judged use of each fault. A `stale` one is too old to count towards the score. */
  tried: Record<string, ServiceScore['tried'][string] & { stale: boolean }>;
}

/** Input and output of every route. Path parameters are input fields; the rest is the query of a GET, or the body. */
export interface Calls {
  policy: { input: object; output: Policy };
  status: { input: object; output: Status };
  plan: { input: Subject; output: { spec: Template; plan: Plan | null; refusal: Outcome | null } };
  /** With `baseVersion`, refuses to replace any other version; 0 only creates. */
  apply: { input: { source: TemplateSource; baseVersion?: number }; output: { templates: Applied[] } };
  listTemplates: { input: { prefix?: string; limit?: number; after?: string }; output: Page<TemplateView> };
  /** `shown` is the version that was asked for, or the latest. `versions` has the latest hundred, newest first. */
  getTemplate: {
    input: { id: string; version?: number };
    output: TemplateView & { shown: TemplateVersion; versions: (Stamp & { version: number })[] };
  };
  /** With `version`, refuses when the template has been edited since. */
  approve: { input: { id: string; version?: number }; output: TemplateView };
  renew: { input: { id: string }; output: TemplateView };
  pause: { input: { id: string; reason?: string }; output: TemplateView };
  resume: { input: { id: string }; output: TemplateView };
  deleteTemplate: { input: { id: string }; output: { deleted: boolean } };
  /** With `version`, refuses when the template has been edited since. */
  startRun: {
    input: Subject & { requestId: string; version?: number; waitMs?: number; deploymentId?: string };
    output: RunView;
  };
  listRuns: { input: { template?: string; limit?: number; after?: string }; output: Page<RunSummary> };
  getRun: { input: { id: string }; output: RunView };
  abortRun: { input: { id: string; reason?: string }; output: RunView };
  kill: { input: { reason?: string }; output: { killSwitch: KillSwitch; runs: string[] } };
  releaseKill: { input: { reason?: string }; output: { released: boolean } };
  listHosts: { input: { app?: string }; output: { hosts: HostView[] } };
  /** Hosts that did not opt in, or do not answer, are left out. */
  inspectHosts: { input: { ids: string[]; fresh?: boolean }; output: { hosts: Record<string, Inspection> } };
  releaseHost: { input: { id: string; reason?: string }; output: { released: boolean } };
  /** `from` is included and `to` is not. A page can be short, or empty, and still have a `next`. */
  listAudit: {
    input: {
      run?: string;
      template?: string;
      app?: string;
      from?: number;
      to?: number;
      /** Oldest first unless given. */
      order?: 'oldest' | 'newest';
      limit?: number;
      after?: string;
    };
    output: Page<AuditRecord>;
  };
  /** Checks the whole UTC days that the span touches; all of them without one. */
  verifyAudit: { input: { from?: number; to?: number; after?: string }; output: Verification };
  /** Open findings, or with `all` the closed ones too. */
  findings: { input: { app?: string; all?: boolean }; output: { findings: Finding[] } };
  dismissFinding: { input: { id: string; reason: string }; output: Finding };
  scores: { input: { app?: string }; output: { services: ServiceScore[] } };
  /** Newest first. */
  listRecordings: { input: { name?: string; limit?: number; after?: string }; output: Page<StoredRecording> };
  /** Without `id`, the newest of that name that is finished and has entries. */
  getRecording: {
    input: { name: string; id?: string; after?: string };
    output: Page<PartLink> & { recording: StoredRecording };
  };
  beginUpload: {
    input: { name: string; apps: string[]; retention?: string };
    output: { recording: StoredRecording; form: UploadForm };
  };
  endUpload: { input: { name: string; id: string }; output: StoredRecording };
  /** Without `id`, all of that name. */
  deleteRecording: { input: { name: string; id?: string }; output: { deleted: string[] } };
  /** Open ones by priority, closed ones by the latest. A page can be short and still have a `next`. */
  listFindings: { input: { state?: Finding['state']; limit?: number; after?: string }; output: Page<Finding> };
  listServices: { input: { limit?: number; after?: string }; output: Page<ServiceSummary> };
  /** The templates that are due in the next seven days, soonest first. Later pages add no slot before `completeUntil`. */
  upcoming: { input: { after?: string }; output: Page<Upcoming> & { completeUntil: number } };
  selfCheck: { input: object; output: { latest: SelfCheckResult | null } };
  /** `channel` is the policy's `page`; without one, only the stack's own topic gets the page. */
  testPage: { input: object; output: { channel: string | null } };
}

export type RouteName = keyof Calls;

export interface Route {
  method: 'GET' | 'POST' | 'DELETE';
  path: string;
  /** The least of the stack's managed policies that may call it. Operators and approvers can also view. */
  role: Role;
}

export const routes: Record<RouteName, Route> = {
  policy: { method: 'GET', path: '/policy', role: 'viewer' },
  status: { method: 'GET', path: '/status', role: 'viewer' },
  plan: { method: 'POST', path: '/plans', role: 'viewer' },
  apply: { method: 'POST', path: '/templates', role: 'operator' },
  listTemplates: { method: 'GET', path: '/templates', role: 'viewer' },
  getTemplate: { method: 'GET', path: '/templates/{id}', role: 'viewer' },
  approve: { method: 'POST', path: '/approvals/{id}', role: 'approver' },
  renew: { method: 'POST', path: '/renewals/{id}', role: 'operator' },
  pause: { method: 'POST', path: '/pauses/{id}', role: 'operator' },
  resume: { method: 'DELETE', path: '/pauses/{id}', role: 'operator' },
  deleteTemplate: { method: 'DELETE', path: '/templates/{id}', role: 'operator' },
  startRun: { method: 'POST', path: '/runs', role: 'operator' },
  listRuns: { method: 'GET', path: '/runs', role: 'viewer' },
  getRun: { method: 'GET', path: '/runs/{id}', role: 'viewer' },
  abortRun: { method: 'POST', path: '/aborts/{id}', role: 'operator' },
  kill: { method: 'POST', path: '/kill-switch', role: 'operator' },
  releaseKill: { method: 'DELETE', path: '/kill-switch', role: 'operator' },
  listHosts: { method: 'GET', path: '/hosts', role: 'viewer' },
  inspectHosts: { method: 'POST', path: '/inspections', role: 'viewer' },
  releaseHost: { method: 'DELETE', path: '/quarantine/{id}', role: 'operator' },
  listAudit: { method: 'GET', path: '/audit', role: 'viewer' },
  verifyAudit: { method: 'GET', path: '/audit-verification', role: 'viewer' },
  findings: { method: 'GET', path: '/findings', role: 'viewer' },
  dismissFinding: { method: 'POST', path: '/dismissals/{id}', role: 'operator' },
  scores: { method: 'GET', path: '/scores', role: 'viewer' },
  listRecordings: { method: 'GET', path: '/recordings', role: 'viewer' },
  // Customers' data is in it, so viewers see only that it exists.
  getRecording: { method: 'GET', path: '/recording-parts/{name}', role: 'operator' },
  beginUpload: { method: 'POST', path: '/recordings', role: 'operator' },
  endUpload: { method: 'POST', path: '/finished-uploads/{id}', role: 'operator' },
  deleteRecording: { method: 'DELETE', path: '/recordings/{name}', role: 'operator' },
  listFindings: { method: 'GET', path: '/ranked-findings', role: 'viewer' },
  listServices: { method: 'GET', path: '/services', role: 'viewer' },
  upcoming: { method: 'GET', path: '/schedule', role: 'viewer' },
  selfCheck: { method: 'GET', path: '/self-check', role: 'viewer' },
  testPage: { method: 'POST', path: '/test-pages', role: 'operator' },
};

/** The body of every reply that is not a 200. */
export interface ApiError {
  code: string;
  message: string;
  /** For a template that does not validate: `Problem`s from `shared/template`. */
  problems?: object[];
}
