import type { Policy } from '../policy/policy.ts';
import type { Entry } from './document/entry.ts';
import type { Form } from './document/shape.ts';
import { metricShape, readMetric, SOURCE_KEYS } from './metrics.ts';
import { name, unknownName } from './names.ts';
import type { Metric } from './template.ts';

export const metricUseForm: Form = { anyOf: [{ value: name }, { keys: metricShape }] };
export const metricListForm: Form = { anyOf: [...metricUseForm.anyOf, { named: { keys: metricShape } }] };

/** The metrics of one template: those that it defines, and those of the policy that it names. */
export class MetricScope {
  readonly used = new Map<string, Metric>();
  private readonly policy: Policy | undefined;
  private readonly assumed = new Set<string>();
  private readonly ofReplay: Record<string, Metric>;

  constructor(policy: Policy | undefined, ofReplay: Record<string, Metric> = {}) {
    this.ofReplay = ofReplay;
    this.policy = policy;
  }

  /** An item of `observability.metrics`: a name, a definition, or definitions under their names. */
  list(entry: Entry): void {
    const isDefinition = Object.values(SOURCE_KEYS)
      .flat()
      .some((key) => entry.at(key).text !== undefined);
    if (!entry.isMap || isDefinition) this.resolve(entry);
    else {
      for (const [key, child] of entry.pairs()) {
        if (this.taken(key))
          child.failKey('a metric of this name is already defined', 'Rename this one, or list the name alone.');
        this.used.set(key, readMetric(child, key));
      }
    }
  }

  /** The name of the metric that the entry names or defines. */
  resolve(entry: Entry): string | undefined {
    if (entry.isMap) return this.define(entry);
    const key = entry.parse(name);
    if (key === undefined) return key;
    if (Object.hasOwn(this.ofReplay, key)) this.used.set(key, this.ofReplay[key] as Metric);
    if (this.used.has(key)) return key;
    if (!this.policy) {
      if (!this.assumed.has(key))
        entry.warn(
          'the metric was not checked, since no squall.yaml was found',
          'Define it under "metrics" in squall.yaml.',
        );
      this.assumed.add(key);
      return key;
    }
    const metric = Object.hasOwn(this.policy.metrics, key) ? this.policy.metrics[key] : undefined;
    if (!metric)
      return unknownName(
        entry,
        'metric',
        [...new Set([...Object.keys({ ...this.policy.metrics, ...this.ofReplay }), ...this.used.keys()])],
        'under "metrics" in squall.yaml',
      );
    this.used.set(key, metric);
    return key;
  }

  /** A definition with no name of its own goes by its CloudWatch name. */
  private define(entry: Entry): string {
    const base = entry.at('name').text ?? (entry.has('promql') ? 'promql' : 'expression');
    const metric = readMetric(entry, base);
    for (let copy = 2; this.taken(metric.name); copy++) {
      if (JSON.stringify(this.used.get(metric.name)) === JSON.stringify(metric)) break;
      metric.name = `${base}-${copy}`;
    }
    this.used.set(metric.name, metric);
    return metric.name;
  }

  private taken(key: string): boolean {
    return this.used.has(key) || this.assumed.has(key) || Object.hasOwn(this.policy?.metrics ?? {}, key);
  }
}
