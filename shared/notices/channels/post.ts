const TIMEOUT_MS = 10_000;

/** A webhook's address is its secret, so no error here quotes it. */
export function secretAddress(text: string): URL {
  const url = URL.parse(text.trim());
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Error('its parameter must hold an http or https address, with no user name or password in it');
  }
  return url;
}

/** Gives the reply's body. Throws unless the status is 2xx. */
export async function postJson(url: URL, body: object): Promise<string> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
    // Following a redirect would turn the POST into a GET, which could succeed without delivering anything.
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error: Error & { cause?: { code?: string } }) => {
    throw new Error(`${url.host} did not answer (${error.cause?.code ?? error.name})`);
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${url.host} answered ${response.status}`);
  return text;
}

/** At most `most` UTF-16 units, never cut inside a character. */
export function shorten(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}
