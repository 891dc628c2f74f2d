import type { Notice } from '../notice.ts';
import { postJson, secretAddress, shorten } from './post.ts';

const MOST_BLOCK_CHARACTERS = 3000;

/** Slack reads mentions and links only inside angle brackets. */
function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

export async function sendToSlack(secret: string, { subject, text }: Notice): Promise<void> {
  const blocks = [subject, text].filter(Boolean).map((part) => ({
    type: 'section',
    text: { type: 'plain_text', text: shorten(escaped(part), MOST_BLOCK_CHARACTERS), emoji: false },
  }));
  await postJson(secretAddress(secret), { text: escaped(subject), mrkdwn: false, blocks });
}
