import { pythonTools } from '../support/python-tools.ts';
import { requirement, systemTools } from '../support/system-tools.ts';

const PACKAGES = ['moto[server]==5.2.7', 'cfn-lint==1.65.0', 'botocore==1.45.14', 'boto3==1.45.14'];

export const tools = pythonTools('second-opinions', PACKAGES);

/** For `describe.runIf`. */
export function hasTools(): boolean {
  let failure = tools.install();
  // Debian's Python cannot make a virtual environment by itself.
  if (
    failure?.match(/ensurepip|python3: not found/) &&
    systemTools({ '/usr/share/doc/python3-venv': 'python3-venv' })
  ) {
    failure = tools.install();
  }
  return requirement(failure === undefined, `${PACKAGES.join(', ')} from PyPI (${failure?.split('\n').at(-1)})`);
}
