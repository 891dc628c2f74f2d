import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { downloadJars, LATEST_LIBRARIES } from './libraries.ts';
import { canTestJvms, compile, getJdkHome, LATEST_JAVA } from './support.ts';

it.runIf(canTestJvms())("the JVM's verifier accepts every method of real libraries, once patched", async () => {
  const jars = await downloadJars(LATEST_LIBRARIES);
  const classes = compile('bytecode', ['VerifyPatches', '../../../shared/faults/jvm/java/*']);
  const args = ['-XX:TieredStopAtLevel=1', '-cp', [classes, ...jars].join(':'), 'squall.VerifyPatches', ...jars];
  const { stdout } = await promisify(execFile)(`${getJdkHome(LATEST_JAVA)}/bin/java`, args);
  const failures = stdout.trim().split('\n');
  const methodCount = Number(failures.pop());
  expect(failures).toEqual([]);
  expect(methodCount).toBeGreaterThan(80_000);
});
