import * as z from 'zod';
import { getTargetExposure } from './exposure.ts';
import { hostFault } from './fault.ts';
import { sh } from './shell.ts';

export const noop = hostFault({
  type: 'noop',
  family: 'none',
  summary: "Writes one file in Squall's own folder and undoes it, to test every step of a run without harm.",
  args: z.strictObject({}),
  disruption: 0,
  defaultDurationMs: 5000,
  claims: [],
  tools: [],
  async setup(host) {
    const marker = `${host.folder}/noop`;
    return {
      asked: 'a marker file',
      async inject() {
        host.journal({
          what: `the file ${marker}`,
          undo: sh`rm -f ${marker}`,
          gone: sh`[ ! -e ${marker} ]`,
          survivesReboot: true,
        });
        host.write(marker, host.stepName);
      },
      async verify() {
        const proven = host.read(marker) === host.stepName;
        return {
          proven,
          measured: proven ? 'the marker file is there' : 'no marker file',
          exposure: getTargetExposure(proven),
        };
      },
      classifyProbe: () => 'through',
    };
  },
});
