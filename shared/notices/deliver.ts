import { createHash } from 'node:crypto';
import type { Channel } from '../policy/policy.ts';
import type { Uses } from '../ports/services.ts';
import { DAY, SECOND } from '../units/duration.ts';
import { sendToDingTalk } from './channels/dingtalk.ts';
import { sendToSlack } from './channels/slack.ts';
import { type TopicMessage, topicMessage } from './channels/sns.ts';
import { sendToWebhook } from './channels/webhook.ts';
import type { Notice } from './notice.ts';
import type { QueuedNotice } from './queued-notice.ts';

export interface ChannelPorts {
  stackTopicArn: string;
  publish(topicArn: string, message: TopicMessage): Promise<void>;
  /** The decrypted value of a Parameter Store entry. */
  secret(parameter: string): Promise<string>;
}

type Services = Uses<'policy'> & { channels: ChannelPorts };

interface Receipt {
  delivered: boolean;
  /** Until then another invocation is sending it. */
  claimedUntil: number;
}

/** Longer than an invocation lives, and shorter than the queue waits before it tries again. */
const CLAIM_MS = 45 * SECOND;
/** Outlasts the dead-letter queue, so that a redrive repeats nothing. */
const RECEIPT_MS = 15 * DAY;

function destination(channel: Channel): string {
  return channel.kind === 'sns' ? channel.topicArn : `${channel.kind} ${channel.parameter}`;
}

async function send({ channels, clock }: Services, channel: Channel, notice: Notice): Promise<void> {
  if (channel.kind === 'sns') return channels.publish(channel.topicArn, topicMessage(notice));
  const senders = { slack: sendToSlack, dingtalk: sendToDingTalk, webhook: sendToWebhook };
  return senders[channel.kind](await channels.secret(channel.parameter), notice, clock.now());
}

async function sendOnce(s: Services, channel: Channel, notice: Notice): Promise<void> {
  const key = {
    partition: `notice#${createHash('sha256').update(notice.id).digest('hex')}`,
    sort: destination(channel),
  };
  const write = (receipt: Receipt, expect?: string | null): Promise<boolean> =>
    s.table.put(key, receipt, { expect, expiresAt: s.clock.now() + RECEIPT_MS });
  // A page may be about the table being down, so then we risk a duplicate and send it anyway.
  const withoutReceipt = (error: unknown): 'claimed' => {
    s.log.error("Cannot keep a notice's receipt", { notice: notice.id, error });
    return 'claimed';
  };

  async function claim(): Promise<'claimed' | 'delivered' | 'busy'> {
    const stored = await s.table.get<Receipt>(key);
    if (stored?.value.delivered) return 'delivered';
    if (stored && stored.value.claimedUntil > s.clock.now()) return 'busy';
    const won = await write({ delivered: false, claimedUntil: s.clock.now() + CLAIM_MS }, stored?.revision ?? null);
    return won ? 'claimed' : 'busy';
  }

  const state = await claim().catch(withoutReceipt);
  if (state === 'delivered') return;
  if (state === 'busy') throw new Error('another attempt is under way');
  let delivered = false;
  try {
    await send(s, channel, notice);
    delivered = true;
  } finally {
    await write({ delivered, claimedUntil: 0 }).catch(withoutReceipt);
  }
}

/** Sends to all channels at once. Throws when any failed; called again, it sends only to those. */
export async function deliverNotice(s: Services, notice: QueuedNotice): Promise<void> {
  const own: Channel = { kind: 'sns', topicArn: s.channels.stackTopicArn };
  const wanted = new Map<string, Channel>([[destination(own), own]]);
  const failures: string[] = [];
  for (const name of new Set([...notice.channels, ...(notice.page && s.policy.page ? [s.policy.page] : [])])) {
    const channel = Object.hasOwn(s.policy.channels, name) ? s.policy.channels[name] : undefined;
    if (channel) wanted.set(destination(channel), channel);
    else failures.push(`the deployed squall.yaml has no channel "${name}"`);
  }
  if (notice.topicHasIt) wanted.delete(destination(own));

  await Promise.all(
    [...wanted].map(([label, channel]) =>
      sendOnce(s, channel, notice).catch((error: Error) => failures.push(`${label}: ${error.message}`)),
    ),
  );
  if (failures.length > 0) throw new Error(`Notice ${notice.id} did not reach every channel: ${failures.join('; ')}`);
}
