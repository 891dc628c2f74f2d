import { headersToSet } from '../faults/http/arguments.ts';
import { type GeneratedTraffic, RATES, type RecordedTraffic, type Traffic } from '../traffic/experiment/protocol.ts';
import { isWriteRequest, type RequestSpec } from '../traffic/experiment/request-spec.ts';
import { asBytes } from '../traffic/fields.ts';
import { baseUrl, headerName, ignoreRule, rate, recordingName, speed } from '../traffic/options.ts';
import { durationBetween, flag, MINUTE, SECOND } from '../units/index.ts';
import { httpUrl } from './address.ts';
import type { Entry } from './document/entry.ts';
import {
  defined,
  type Fields,
  namedValues,
  oneOf,
  parts,
  readFields,
  refuseKeys,
  required,
  requireKey,
  value,
  values,
} from './document/shape.ts';
import { readRequest, requestShape, secretParameter } from './request.ts';

const MAX_REQUEST_COUNT = 50;
const DEFAULT_RATE = 20;

const generatedRequestShape = { url: required(value(httpUrl, 'The URL that clients request')), ...requestShape };

const replayShape = {
  to: value(baseUrl, 'The only address that replayed requests go to'),
  speed: value(speed, 'A multiple of the recorded pace, such as 2x'),
  'allow-writes': value(flag, 'Also replays methods other than GET, HEAD and OPTIONS; default false'),
  ignore: values(ignoreRule, 'Paths that may differ, such as body.items[*].id'),
  learn: value(flag, 'Learns during the baseline which fields change by themselves; default false'),
  'compare-header': values(headerName, 'Headers to compare, besides the media type'),
  header: value(headersToSet, 'Headers to set on every replayed request, each as "name: value"'),
  secrets: namedValues(
    secretParameter,
    'For each redacted header, parameter or field, the parameter with a fresh value',
  ),
};

export const trafficShape = {
  requests: parts(
    { anyOf: [{ value: httpUrl }, { keys: generatedRequestShape }] },
    'Requests to generate in turn: each a URL, or url, method, headers, body and status',
  ),
  recording: value(recordingName, 'The name of a stored recording, in place of "requests"'),
  rate: value(rate, `From ${RATES.least}/s to ${RATES.most}/s; default ${DEFAULT_RATE}/s, or a recording's own pace`),
  timeout: value(durationBetween(100, MINUTE), 'For each response; default 2s, or 5s for a recording'),
  ...replayShape,
};

type TrafficFields = Fields<typeof trafficShape>;

function readGeneratedRequest(entry: Entry): RequestSpec | undefined {
  if (!entry.isMap) {
    const url = entry.parse(httpUrl);
    return url ? { url } : undefined;
  }
  const fields = readFields(entry, generatedRequestShape);
  return readRequest(entry, fields.url, fields);
}

function readGeneratedTraffic(entry: Entry, fields: TrafficFields): GeneratedTraffic {
  refuseKeys(entry, Object.keys(replayShape), 'only traffic with "recording" takes this');
  if (fields.requests.length === 0) entry.at('requests').fail('the list is empty', 'Add a URL that clients request.');
  fields.requests[MAX_REQUEST_COUNT]?.fail(
    `the list holds more than ${MAX_REQUEST_COUNT}`,
    'Remove some, or replay a recording.',
  );
  const requests = fields.requests.slice(0, MAX_REQUEST_COUNT).flatMap((item) => readGeneratedRequest(item) ?? []);
  return {
    requests,
    rate: fields.rate ?? DEFAULT_RATE,
    timeoutMs: fields.timeout ?? 2 * SECOND,
    allowWrites: requests.some(isWriteRequest),
  };
}

function readRecordedTraffic(entry: Entry, fields: TrafficFields): RecordedTraffic {
  if (entry.has('recording')) requireKey(entry, 'to', 'http://orders.internal');
  if (entry.has('rate') && entry.has('speed')) {
    entry.at('speed').failKey('cannot be combined with "rate"', 'Keep one of the two.');
  }
  return defined({
    recording: fields.recording ?? '',
    to: fields.to ?? '',
    rate: fields.rate,
    speed: fields.speed,
    timeoutMs: fields.timeout ?? 5 * SECOND,
    allowWrites: fields['allow-writes'] ?? false,
    learn: fields.learn ?? false,
    ignore: fields.ignore,
    compareHeaders: fields['compare-header'],
    headers: (fields.header ?? []).flat().map(asBytes),
    secrets: fields.secrets,
  });
}

export function readTraffic(entry: Entry): Traffic | undefined {
  if (!entry.present) return undefined;
  const fields = readFields(entry, trafficShape);
  if (fields.rate !== undefined && (fields.rate < RATES.least || fields.rate > RATES.most)) {
    const remedy = `Use ${RATES.least}/s, which gives every second a point, to ${RATES.most}/s.`;
    entry.at('rate').fail('an experiment cannot send traffic at this rate', remedy);
  }
  const kind = oneOf(entry, ['requests', 'recording'], 'Write requests: [URL], or recording: NAME and to: URL.');
  return kind === 'requests' ? readGeneratedTraffic(entry, fields) : readRecordedTraffic(entry, fields);
}
