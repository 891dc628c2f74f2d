import { follow, type Rule } from '../../shared/faults/http/rule.ts';
import { serveIntercepted } from './intercepted.ts';

export function serveHttpFault(): Promise<void> {
  return serveIntercepted((rule: Rule) => follow(rule));
}
