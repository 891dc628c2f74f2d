import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import { sh } from '../../shell.ts';
import { REPLY_MARK } from './redirect.ts';

/**
 * The proxy connects from its client's address, so the server's replies would leave the host. The redirect marks them,
 * and the returned function installs the policy route that delivers marked packets locally.
 */
export async function prepareReplyRoute(host: Host, proxyPort: number): Promise<() => Promise<void>> {
  const ipv6Loopback = await host.run(['ip', '-6', '-o', 'address', 'show', 'dev', 'lo'], { mayFail: true });
  const families = ipv6Loopback.stdout.trim() ? ['-4', '-6'] : ['-4'];
  for (const family of families) {
    const { code, stderr } = await host.run(['ip', family, 'rule', 'show'], { mayFail: true });
    if (code === 0) continue;
    throw new Refusal(
      'unsupported',
      `"ip ${family} rule" failed (${stderr.trim()}). Without policy routing the server would see every client as local. ` +
        'Inject the fault on the clients, with direction: outbound.',
    );
  }
  const table = String(1_000_000 + proxyPort);
  const rule = ['priority', '1', 'iif', 'lo', 'fwmark', `${REPLY_MARK}/${REPLY_MARK}`, 'lookup', table];
  const route = ['local', 'default', 'dev', 'lo', 'table', table];
  return async () => {
    for (const family of families) {
      host.journal({
        what: `IPv${family.slice(1)} routing table ${table} and its rule`,
        undo: sh`ip ${family} rule del ${rule}; ip ${family} route del ${route}`,
        gone: sh`found=$(ip ${family} rule show && ip ${family} route show table all) &&
          case $found in *${`lookup ${table}`}* | *${`table ${table}`}*) false ;; esac`,
      });
      await host.run(['ip', family, 'route', 'add', ...route]);
      await host.run(['ip', family, 'rule', 'add', ...rule]);
    }
  };
}
