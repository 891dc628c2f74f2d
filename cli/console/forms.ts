import * as z from 'zod';
import type { FormField, LocalCalls } from '../../shared/api/console-calls.ts';
import { catalogue } from '../../shared/faults/catalogue.ts';
import { blackoutShape } from '../../shared/template/blackouts.ts';
import { checkShape } from '../../shared/template/checks.ts';
import type { Form, Shape } from '../../shared/template/document/shape.ts';
import { guardShape } from '../../shared/template/guards.ts';
import { scheduleShape } from '../../shared/template/schedule.ts';
import { notifyShape, observabilityShape, rollbackShape, templateShape } from '../../shared/template/shapes.ts';
import { selectorShape } from '../../shared/template/targets.ts';
import { trafficShape } from '../../shared/template/traffic.ts';
import { triggerShape } from '../../shared/template/triggers.ts';
import { faultArguments } from '../fault-arguments.ts';

function inputOf(form: Form): Pick<FormField, 'kind' | 'choices'> {
  if (!('value' in form)) return { kind: 'list' in form ? 'list' : 'named' in form ? 'map' : 'value' };
  const { type, examples } = z.toJSONSchema(form.value, { io: 'input', unrepresentable: 'any' });
  return { kind: [type].flat()[0] === 'boolean' ? 'switch' : 'value', choices: examples as string[] | undefined };
}

function fieldsOf(shape: Shape): FormField[] {
  return Object.entries(shape).map(([name, { form, about, required }]) => ({
    name,
    description: about,
    required,
    ...inputOf(form),
  }));
}

/** The editor's fields, from the same definitions that validation uses. */
export function forms(): LocalCalls['forms']['output'] {
  return {
    faults: catalogue.map((fault) => {
      const { type, family, summary } = fault;
      return { type, family, summary, args: faultArguments(fault) };
    }),
    parts: {
      template: fieldsOf(templateShape),
      target: fieldsOf(selectorShape),
      schedule: fieldsOf(scheduleShape),
      blackout: fieldsOf(blackoutShape),
      trigger: fieldsOf(triggerShape),
      guard: fieldsOf(guardShape),
      check: fieldsOf(checkShape),
      observability: fieldsOf(observabilityShape),
      notify: fieldsOf(notifyShape),
      traffic: fieldsOf(trafficShape),
      rollback: fieldsOf(rollbackShape),
    },
  };
}
