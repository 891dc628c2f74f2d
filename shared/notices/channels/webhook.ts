import type { Notice } from '../notice.ts';
import { postJson, secretAddress } from './post.ts';

export async function sendToWebhook(secret: string, { id, subject, text, page, runId, owner }: Notice): Promise<void> {
  await postJson(secretAddress(secret), { format: 1, id, subject, text, page, runId, owner });
}
