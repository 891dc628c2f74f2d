import { Invalid } from '../../units/scalar.ts';
import { splitTarget } from '../calls.ts';

export type Path = (string | number)[];

const ANY = Symbol('*');
const ANY_DEPTH = Symbol('**');
type Step = string | number | typeof ANY | typeof ANY_DEPTH;

const PLAIN_KEY = /^[^\s.[\]"*]+$/;
const STEP = /\.(\*\*?|[^\s.[\]"*]+)|\[(\*|\d+)\]|\[("(?:[^"\\]|\\.)*")\]/gy;
const EXAMPLE = 'Write a path such as body.items[*].id, body.**.updatedAt, header.etag or "/orders/* body.id".';

interface Rule {
  route?: string[];
  steps: Step[];
}

export function pathText(path: Path, indexAs: (index: number) => string = String): string {
  const parts = path.map((step) => {
    if (typeof step === 'number') return `[${indexAs(step)}]`;
    return PLAIN_KEY.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
  });
  return parts.join('').slice(1);
}

/** Throws `Invalid`. `$` is another name for `body`. */
export function parseIgnoreRule(typed: string): Rule {
  const [, route, path = ''] = /^(?:(\/\S*)\s+)?(.*)$/s.exec(typed.trim()) ?? [];
  const text = `.${path
    .replace(/^\$\.\./, 'body.**.')
    .replace(/^\$/, 'body')
    .replace(/^headers\./, 'header.')}`;
  const found = [...text.matchAll(STEP)];
  if (found.map(([all]) => all).join('') !== text || !/^\.(body\b|header\.|status$)/.test(text)) {
    throw new Invalid('not a path into the body, a header or the status', EXAMPLE);
  }
  const steps = found.map(([, key, index, quoted]): Step => {
    if (key === '**') return ANY_DEPTH;
    if (key === '*' || index === '*') return ANY;
    if (key) return text.startsWith('.header.') ? key.toLowerCase() : key;
    try {
      return JSON.parse(quoted ?? String(Number(index)));
    } catch {
      throw new Invalid(`${quoted} is not a JSON string`, EXAMPLE);
    }
  });
  return { route: route?.split('/'), steps };
}

/** A rule covers the path that it names and everything beneath. */
function covers(steps: Step[], path: Path): boolean {
  let reached = [0];
  for (const step of steps) {
    const [first] = reached;
    if (first === undefined) return false;
    reached =
      step === ANY_DEPTH
        ? Array.from({ length: path.length + 1 - first }, (_, more) => first + more)
        : reached.filter((at) => at < path.length && (step === ANY || step === path[at])).map((at) => at + 1);
  }
  return reached.length > 0;
}

export class IgnoreRules {
  readonly #rules = new Map<string, Rule>();

  constructor(rules: string[] = []) {
    for (const rule of rules) this.add(rule);
  }

  add(rule: string): void {
    this.#rules.set(rule, parseIgnoreRule(rule));
  }

  for(target: string): (path: Path) => boolean {
    const parts = splitTarget(target)[0].split('/');
    const rules = [...this.#rules.values()].filter(
      ({ route }) =>
        !route || (route.length === parts.length && route.every((part, at) => part === '*' || part === parts[at])),
    );
    return (path) => rules.some(({ steps }) => covers(steps, path));
  }
}
