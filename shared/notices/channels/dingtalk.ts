import { createHmac } from 'node:crypto';
import type { Notice } from '../notice.ts';
import { postJson, secretAddress, shorten } from './post.ts';

/** A robot takes 20,000 bytes, and a character may need three. */
const MOST_CHARACTERS = 6000;

/** `secret` is the robot's address, then white space and its signing key. */
export async function sendToDingTalk(secret: string, { subject, text }: Notice, now: number): Promise<void> {
  const [address = '', signingKey] = secret.trim().split(/\s+/);
  const url = secretAddress(address);
  if (signingKey) {
    url.searchParams.set('timestamp', String(now));
    url.searchParams.set('sign', createHmac('sha256', signingKey).update(`${now}\n${signingKey}`).digest('base64'));
  }
  // Only `at` makes mentions, and a `text` message has no markup.
  const content = shorten(`${subject}\n${text}`, MOST_CHARACTERS);
  const reply = await postJson(url, { msgtype: 'text', text: { content }, at: { isAtAll: false } });
  // A bad signature or a rate limit comes inside a 200.
  const { errcode, errmsg } = JSON.parse(reply);
  if (Number(errcode) !== 0) throw new Error(`DingTalk answered ${errcode}: ${errmsg}`);
}
