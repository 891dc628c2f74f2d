import { peerSelector } from '../faults/network/matchers.ts';
import type { Pod } from '../ports/kubernetes.ts';
import type { Uses } from '../ports/services.ts';
import { refused } from '../run/outcomes.ts';
import type { Outcome } from '../run/run.ts';
import { hasLabels } from '../targets/rules.ts';
import { shareOf } from '../targets/sample.ts';
import { labelledApp, unanswered } from './survey.ts';

/** The addresses of the pods at the other end of a network fault. They are only read, so they need no opt-in. */
export async function podAddresses(
  { kubernetes, policy }: Uses<'kubernetes' | 'policy'>,
  written: object,
): Promise<string[] | Outcome> {
  const {
    cluster = '',
    namespace = [],
    app,
    labels = {},
    expressions,
    pods,
    instance,
    percent = 100,
  } = peerSelector.parse(written);
  if (!policy.clusters.includes(cluster))
    return refused('unknown-cluster', `The policy lists no cluster ${cluster}, which a peer names`);
  let listed: Pod[][];
  try {
    listed = await Promise.all([...new Set(namespace)].map((one) => kubernetes.pods(cluster, one)));
  } catch (error) {
    return unanswered(cluster, error);
  }
  const matches = listed
    .flat()
    .filter(
      (pod) =>
        pod.running &&
        (app === undefined || labelledApp(pod) === app) &&
        (pods === undefined || pods.includes(pod.name)) &&
        hasLabels(pod.labels, { labels, expressions, amount: { percent }, spread: 'any' }),
    );
  // Uids are random, and unlike a fresh draw they give each fault of a step the same pods.
  return matches
    .sort((a, b) => (a.uid < b.uid ? -1 : 1))
    .slice(0, instance ?? shareOf(matches.length, percent))
    .map(({ address }) => address);
}
