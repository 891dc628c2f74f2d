import { ACCOUNT } from '../account.ts';
import { wildcardPattern } from '../service.ts';
import type { Condition, Grant } from './grants.ts';

/** One permission that a request takes. */
export interface Need {
  /** A role's name, or a service's. `operator+approver` has the policies of both. */
  principal: string;
  action: string;
  resource: string;
  /** The condition keys that AWS would supply. */
  context?: Record<string, string>;
}

export interface Denial extends Need {
  /** `missing`: no statement names the action and the resource. `condition`: some do, and none holds. */
  because: 'missing' | 'condition' | 'denied';
}

export interface Judge {
  /** The grants that allow it, whatever else denies it. */
  allowing(need: Need): Grant[];
  deny(need: Need): Denial | undefined;
}

/** The sandbox speaks plain HTTP where AWS's endpoints speak TLS. */
const ALWAYS = { 'aws:SecureTransport': 'true', 'aws:SourceAccount': ACCOUNT };

const equals = (wanted: string, actual: string): boolean => wanted === actual;
const like = (wanted: string, actual: string): boolean => wildcardPattern(wanted).test(actual);
const OPERATORS: Record<string, typeof equals> = {
  StringEquals: equals,
  Bool: equals,
  StringLike: like,
  ArnEquals: like,
  ArnLike: like,
};

function holds(condition: Condition, context: Record<string, string>): boolean {
  return Object.entries(condition).every(([operator, keys]) => {
    // A request to the sandbox has at most one value for a key, and "all values" holds of none.
    const forAll = operator.startsWith('ForAllValues:');
    const compare = OPERATORS[operator.replace('ForAllValues:', '')];
    if (!compare) throw new Error(`The sandbox cannot judge the condition ${operator}`);
    return Object.entries(keys).every(([key, wanted]) => {
      const actual = context[key];
      return actual === undefined ? forAll : [wanted].flat().some((value) => compare(String(value), actual));
    });
  });
}

/** IAM's rule within one account: any deny wins, and otherwise it takes an allow. */
export function judgeBy(grants: Grant[]): Judge {
  const compiled = grants.map((grant) => ({
    grant,
    action: wildcardPattern(grant.action),
    resource: wildcardPattern(grant.resource),
  }));

  function naming(need: Need): Grant[] {
    const principals = ['*', ...need.principal.split('+')];
    return compiled
      .filter(({ grant }) => principals.includes(grant.principal))
      .filter(({ action, resource }) => action.test(need.action) && resource.test(need.resource))
      .map(({ grant }) => grant);
  }

  const inForce = (named: Grant[], wanted: Grant['effect'], { context }: Need): Grant[] =>
    named.filter(({ effect, condition = {} }) => effect === wanted && holds(condition, { ...ALWAYS, ...context }));

  return {
    allowing: (need) => inForce(naming(need), 'Allow', need),
    deny(need) {
      const named = naming(need);
      if (inForce(named, 'Deny', need).length > 0) return { ...need, because: 'denied' };
      if (inForce(named, 'Allow', need).length > 0) return undefined;
      return { ...need, because: named.some(({ effect }) => effect === 'Allow') ? 'condition' : 'missing' };
    },
  };
}

export function denialText({ principal, action, resource, because }: Denial): string {
  const why = {
    missing: `no policy allows the ${action} action`,
    condition: 'the condition of the policy that allows it does not hold',
    denied: 'a policy denies it',
  };
  return `${principal} is not authorized to perform: ${action} on resource: ${resource} because ${why[because]}`;
}
