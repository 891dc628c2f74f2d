import { handleApi } from '../shared/api/handle.ts';
import { changeCalendars } from '../shared/aws/calendars.ts';
import { ssmInspector } from '../shared/aws/host-commands.ts';
import { ssmOpsCenter } from '../shared/aws/ops-center.ts';
import type { ServicesOf } from '../shared/stack/functions.ts';
import { apiHandler } from './wiring/api-handler.ts';
import { gauges, schedules, vault } from './wiring/services.ts';
import { setting } from './wiring/settings.ts';
import { settling } from './wiring/settling.ts';

const services: ServicesOf<'api'> = {
  ...settling(),
  inspector: ssmInspector(setting('SQUALL_INSPECT_DOCUMENT')),
  gauges: gauges(),
  opsCenter: ssmOpsCenter(),
  schedules: schedules(),
  vault: vault(),
  calendars: changeCalendars(),
};

export const handler = apiHandler(services.log, (call) => handleApi(services, call));
