import { readFileSync } from 'node:fs';
import { afterAll } from 'vitest';
import { cloudFormationStacks } from '../../shared/aws/stacks.ts';
import { startSandbox } from '../support/sandbox.ts';
import { adapterContract, connectTo } from './adapter-contract.ts';

/** SQUALL_CONTRACT names a file like a sandbox's connection.json. Without an `endpoint` it means AWS itself. */
async function connection() {
  if (process.env.SQUALL_CONTRACT) return JSON.parse(readFileSync(process.env.SQUALL_CONTRACT, 'utf8'));
  const sandbox = await startSandbox({ hosts: 1 });
  afterAll(() => sandbox.stop());
  const { credentials, ...place } = sandbox.aws();
  return { ...place, ...credentials };
}

const place = await connection();
connectTo(place);
adapterContract((await cloudFormationStacks({}).describe(process.env.SQUALL_STACK || 'Squall')).outputs, place.lacks);
