import { withArgs } from '../common.ts';
import { type Draft, type Effect, effect, timeText, type Written } from '../draft.ts';
import type { Fields } from '../fields.ts';

const headerLines = (fields: Fields, key: string): string[] =>
  Object.entries(fields.pairs(key)).map(([name, value]) => `${name}: ${value}`);

/** Kubernetes holds bytes as base64. */
function readBody(replace: Fields): string | undefined {
  const encoded = replace.text('body');
  if (encoded === undefined) return undefined;
  const text = Buffer.from(encoded, 'base64').toString();
  return Buffer.from(text).toString('base64') === encoded.replace(/\s/g, '')
    ? text
    : replace.invalid('body', 'must be UTF-8 text in base64');
}

function readReplacement(replace: Fields, isRequest: boolean): Written {
  const [body, headers] = [readBody(replace), headerLines(replace, 'headers')];
  if (!isRequest) return { status: replace.number('code'), body, 'response-header': headers };
  return {
    'request-method': replace.text('method'),
    'request-path': replace.text('path'),
    'request-body': body,
    'request-header': headers,
  };
}

export function httpChaos(spec: Fields, draft: Draft): Effect[] {
  spec.forbid('patch', 'Squall can replace a body or a header, but not merge into one');
  const isRequest = spec.choose('target', { Request: true, Response: false }, undefined, 'invalid');
  const effects: Effect[] = [];
  if (spec.flag('abort')) effects.push(effect('http-abort', { at: isRequest ? 'request' : 'response' }));
  if (spec.has('delay')) {
    if (!isRequest) draft.change('The request is held back in place of the response, so the server also sees it late.');
    effects.push(effect('http-delay', { delay: timeText(spec.duration('delay')) }));
  }
  if (spec.has('replace')) {
    if (spec.at('replace').has('path')) draft.change('The new path replaces the query too.');
    effects.push(effect('http-rewrite', readReplacement(spec.at('replace'), isRequest)));
  }
  const path = spec.text('path');
  if (path?.includes('?')) spec.reject('path', 'Squall has * but no ? in a pattern');
  const header = headerLines(spec, 'request_headers');
  if (header.some((line) => line.includes('*'))) spec.reject('request_headers', 'Squall would read * as any text');
  return withArgs(effects, {
    port: spec.needNumber('port'),
    direction: 'inbound',
    method: spec.text('method'),
    path,
    header,
  });
}
