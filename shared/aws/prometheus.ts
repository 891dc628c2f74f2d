import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4, type SignatureV4Init } from '@smithy/signature-v4';
import { ceilTo } from '../checks/periods.ts';
import type { Point, Reading } from '../ports/metrics.ts';
import type { Metric, MetricSource } from '../template/template.ts';

const TIMEOUT_MS = 10_000;
/** Prometheus refuses a range of more than 11,000 steps. */
const MAX_STEPS = 10_000;

type Source = Extract<MetricSource, { kind: 'promql' }>;
type Credentials = SignatureV4Init['credentials'];

interface Answer {
  status?: string;
  error?: string;
  message?: string;
  warnings?: string[];
  data?: { result?: { metric: object; values?: [seconds: number, value: string][] }[] };
}

async function signed(url: URL, body: string, { region }: Source, credentials: Credentials): Promise<RequestInit> {
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  if (!region) return { method: 'POST', body, headers };
  const signer = new SignatureV4({ service: 'aps', region, credentials, sha256: Sha256 });
  const request = await signer.sign({
    method: 'POST',
    protocol: url.protocol,
    hostname: url.hostname,
    path: url.pathname,
    query: Object.fromEntries(url.searchParams),
    headers: { ...headers, host: url.host },
    body,
  });
  return { method: 'POST', body, headers: request.headers };
}

async function queryRange(source: Source, range: Record<string, string>, credentials: Credentials): Promise<Answer> {
  const url = new URL(source.url);
  // People paste the address with or without the API's own path.
  url.pathname = `${url.pathname.replace(/(\/api\/v1(\/query(_range)?)?)?\/*$/, '')}/api/v1/query_range`;
  const body = new URLSearchParams({ query: source.query, ...range }).toString();
  const request = await signed(url, body, source, credentials);
  const response = await fetch(url, { ...request, redirect: 'error', signal: AbortSignal.timeout(TIMEOUT_MS) });
  const answer = ((await response.json().catch(() => null)) ?? {}) as Answer;
  if (!response.ok || answer.status !== 'success') {
    const why = answer.error ?? answer.message ?? 'not the answer of a Prometheus API';
    throw new Error(`${url.host} answered ${response.status}: ${String(why).slice(0, 300)}`);
  }
  if (answer.warnings?.length) throw new Error(`Prometheus warns: ${String(answer.warnings[0]).slice(0, 300)}`);
  return answer;
}

/** A period's point is the query's value at the end of that period. */
export async function readPrometheus(
  metric: Metric & { source: Source },
  span: { from: number; to: number },
  credentials: Credentials,
): Promise<Reading> {
  const { source, periodMs } = metric;
  // Asked about the future, Prometheus repeats the newest sample.
  const last = Math.min(ceilTo(span.to, periodMs), Date.now());
  const points: Point[] = [];
  const series = new Set<string>();
  try {
    for (let start = ceilTo(span.from, periodMs) + periodMs; start <= last; start += MAX_STEPS * periodMs) {
      const end = Math.min(last, start + (MAX_STEPS - 1) * periodMs);
      const range = { start: String(start / 1000), end: String(end / 1000), step: String(periodMs / 1000) };
      for (const { metric: labels, values } of (await queryRange(source, range, credentials)).data?.result ?? []) {
        if (!values) return { unknown: 'the query gives histograms; use histogram_quantile' };
        series.add(JSON.stringify(labels));
        for (const [seconds, value] of values) points.push([Math.round(seconds * 1000) - periodMs, Number(value)]);
      }
    }
  } catch (error) {
    const { message, cause } = error as Error;
    return { unknown: cause instanceof Error ? `${message} (${cause.message})` : message };
  }
  if (series.size > 1) return { unknown: `the query gives ${series.size} series; join them with sum, avg or max` };
  const numbers = points.filter(([, value]) => Number.isFinite(value));
  // A value that is no number becomes a gap, unless gaps are to be read as zeros.
  if (numbers.length < points.length && (numbers.length === 0 || metric.missing === 'zero')) {
    return { unknown: 'the query gives NaN or infinity, as a division by zero does' };
  }
  return { points: numbers };
}
