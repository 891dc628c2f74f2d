import * as z from 'zod';
import { arn } from './account.ts';
import { type Operation, operation } from './protocols.ts';
import { AwsError } from './service.ts';
import type { State } from './state.ts';

const putSchema = z.strictObject({
  Name: z.string().regex(/^[\w./-]{1,1011}$/),
  Value: z.string().min(1).max(4096),
  Type: z.enum(['String', 'StringList', 'SecureString']).default('String'),
  Overwrite: z.boolean().default(false),
});
const getSchema = z.strictObject({ Name: z.string(), WithDecryption: z.boolean().default(false) });

export function parameterOperations(state: State): Record<string, Operation> {
  const parameters = state.collection<{ Name: string; Value: string; Type: string; Version: number }>('parameters');
  const resources = ({ Name }: { Name: string }): string[] => [arn('ssm', `parameter/${Name.replace(/^\//, '')}`)];

  function put({ Overwrite, ...parameter }: z.infer<typeof putSchema>): object {
    const earlier = parameters.get(parameter.Name);
    if (earlier && !Overwrite) throw new AwsError('ParameterAlreadyExists', 'The parameter already exists');
    const Version = (earlier?.Version ?? 0) + 1;
    parameters.set(parameter.Name, { ...parameter, Version });
    return { Version };
  }

  function get({ Name, WithDecryption }: z.infer<typeof getSchema>): object {
    const parameter = parameters.get(Name);
    if (!parameter) throw new AwsError('ParameterNotFound', `Parameter ${Name} not found`);
    const sealed = parameter.Type === 'SecureString' && !WithDecryption;
    return { Parameter: sealed ? { ...parameter, Value: 'AQICAHencrypted' } : parameter };
  }

  return { PutParameter: operation(putSchema, put, resources), GetParameter: operation(getSchema, get, resources) };
}
