export const REGION = 'us-east-1';
/** The account that fauxqs and dynalite write into their own ARNs. */
export const ACCOUNT = '000000000000';
/** The endpoint's name for Lambdas and hosts alike, so that a URL signed by one works for the other. */
export const INTERNAL_HOST = 'aws.sandbox.internal';

export function arn(service: string, resource: string): string {
  return `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;
}

/** The last part of an ARN or URL; a bare name stays as it is. */
export function nameOf(reference: string): string {
  return reference.split(/[:/]/).at(-1) ?? reference;
}
