import { readAssembly } from '../../sandbox/assembly.ts';
import { resolveStack } from '../../sandbox/aws/stack.ts';

/** A sandbox's template, and its resources by type and part of their logical id. */
export function deployedIn({ dir }) {
  const { template, stackName } = readAssembly(dir);
  const stack = resolveStack(template, stackName, '');
  const named = (type, part) =>
    stack.all(`AWS::${type}`).find(({ logicalId }) => new RegExp(part, 'i').test(logicalId));
  return { template, named };
}
