export interface Notice {
  /** The same for a notice that is sent twice. */
  id: string;
  /** Names from the policy's `channels`. Every notice also goes to the stack's own topic. */
  channels: string[];
  /** Also goes to the policy's `page` channel. */
  page: boolean;
  subject: string;
  text: string;
  runId?: string;
  owner?: string;
}
