import type { Notice } from '../notice.ts';
import { shorten } from './post.ts';

export interface TopicMessage {
  subject: string;
  message: string;
  /** For subscriptions' filter policies. */
  attributes: Record<string, string>;
}

/** SNS takes 256 KB, and a character may need three bytes. */
const MOST_CHARACTERS = 80_000;

export function topicMessage({ subject, text, page, owner }: Notice): TopicMessage {
  return {
    // SNS refuses the whole message over a subject that is empty, has a line break or reaches 100 characters.
    subject: shorten(subject.replace(/[\p{Cc}\s]+/gu, ' ').trim(), 99) || 'Squall',
    // Only email shows the subject.
    message: shorten(`${subject}\n\n${text}`, MOST_CHARACTERS),
    attributes: { page: String(page), ...(owner && { owner }) },
  };
}
