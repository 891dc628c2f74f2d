import type { Call } from '../shared/aws/api-client.ts';
import type { TemplateView } from '../shared/governance/stored-template.ts';
import { connect } from './connect.ts';
import { explain } from './errors.ts';
import { emit, isJson, note, print, style } from './output.ts';
import { readinessLines } from './views/template.ts';

export function changedLines(words: string, template: TemplateView): string[] {
  return [`${style.bold(template.id)}: ${words}`, ...readinessLines(template)];
}

/** Changes each template in turn. One that fails does not stop the rest, and sets the exit code. */
export async function eachTemplate<T extends object>(
  ids: string[],
  change: (call: Call, id: string) => Promise<T>,
  words: (result: T, id: string) => string[],
): Promise<void> {
  const { call } = await connect();
  const results: object[] = [];
  for (const id of new Set(ids)) {
    try {
      const result = await change(call, id);
      results.push({ id, ...result });
      if (!isJson()) print(words(result, id).join('\n'));
    } catch (failure) {
      const { exitCode, ...error } = explain(failure);
      results.push({ id, error });
      const about = error.message.includes(id) ? '' : `${id}: `;
      note(`${style.red('error:')} ${about}${error.message}${error.remedy ? `\n${error.remedy}` : ''}`);
      process.exitCode = exitCode;
    }
  }
  emit(results, () => []);
}
