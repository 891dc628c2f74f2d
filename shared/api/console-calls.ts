import type { Verification } from '../audit/verification.ts';
import type { Policy } from '../policy/policy.ts';
import type { Slot } from '../schedule/slots.ts';
import type { Problem } from '../template/problem.ts';
import type { ReplaySummary } from '../traffic/replay/whole.ts';
import type { Calls, TemplateSource } from './routes.ts';

export interface FormField {
  name: string;
  description: string;
  required?: boolean;
  kind: 'value' | 'list' | 'map' | 'switch';
  default?: string;
  choices?: string[];
}

export interface FaultForm {
  type: string;
  family: string;
  summary: string;
  args: FormField[];
}

export type FormPart =
  | 'template'
  | 'target'
  | 'schedule'
  | 'blackout'
  | 'trigger'
  | 'guard'
  | 'check'
  | 'observability'
  | 'notify'
  | 'traffic'
  | 'rollback';

/** What the console's own server works out, beside the API's routes that it passes on. */
export interface LocalCalls {
  session: { input: object; output: { place: string; region: string; policy: Policy } };
  forms: { input: object; output: { faults: FaultForm[]; parts: Record<FormPart, FormField[]> } };
  /** A version's own document, without the other templates of its file. */
  templateText: {
    input: { id: string; version?: number };
    output: { source: TemplateSource; version: number; by: string };
  };
  checkDraft: {
    input: { source: TemplateSource };
    output: { id?: string; problems: Problem[]; warnings: Problem[]; schedule?: { words: string; slots: Slot[] } };
  };
  verifyWhole: { input: { from?: number; to?: number }; output: Omit<Verification, 'next'> };
  exportAudit: {
    input: Omit<Calls['listAudit']['input'], 'limit' | 'after' | 'order'> & { format: 'csv' | 'jsonl' };
    output: { text: string };
  };
  /** `cutShort` says that the recording has more than `most` requests. */
  replay: {
    input: { name: string; id: string; to: string; rate: string; most: string; ignore: string[] };
    output: ReplaySummary & { cutShort: boolean };
  };
}

export type ConsoleCalls = Calls & LocalCalls;
