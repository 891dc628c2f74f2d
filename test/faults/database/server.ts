import { expect } from 'vitest';
import { eventually } from '../../agent/support/rig.ts';
import type { TestHost } from '../../support/hosts.ts';

export const DATABASE_TOOLS = { mariadbd: 'mariadb-server-core', mariadb: 'mariadb-client-core' };

const PASSWORD = 'pa$$ w"rd-7f3';
const SECRET = JSON.stringify({ username: 'chaos-user', password: PASSWORD });
export const CLIENT = 'mariadb --no-defaults -N -h 127.0.0.1 -u app';

/** A real server of 30 connections, and a stand-in for the AWS CLI that knows one parameter. */
export async function startDatabase(host: TestHost, { secret = SECRET, account = '' } = {}) {
  const write = (path: string, input: string) => host.exec(['sh', '-c', `cat >${path}; chmod 700 ${path}`], { input });
  await host.sh('mount -t tmpfs tools /usr/local/sbin; mkdir /run/db; mount -t tmpfs data /run/db');
  await write('/run/secret', secret);
  await write(
    '/usr/local/sbin/aws',
    `#!/bin/sh
    case "$*" in "ssm get-parameter --name=/squall/orders-db --with-decryption "*) exec cat /run/secret;; esac
    echo 'An error occurred (ParameterNotFound)' >&2; exit 254`,
  );
  await write(
    '/run/users.sql',
    `CREATE USER app@'127.0.0.1';\nCREATE USER 'chaos-user'@'127.0.0.1' IDENTIFIED BY '${PASSWORD}' ${account};\n`,
  );
  const options = '--no-defaults --datadir=/run/db --skip-name-resolve --innodb-log-file-size=4M';
  await host.sh(`mariadb-install-db ${options} --skip-test-db`);
  const server = '--user=root --socket=/run/db/socket --pid-file=/run/db/pid --bind-address=127.0.0.1';
  await host.background(`mariadbd ${options} ${server} --max-connections=30 --init-file=/run/users.sql`.split(' '));
  await eventually(async () => expect(await isFull(host)).toBe(false));
}

export async function isFull(host: TestHost) {
  const { code, stderr } = await host.exec([...CLIENT.split(' '), '-e', 'SELECT 1']);
  if (code !== 0) expect(stderr).toContain('Too many connections');
  return code !== 0;
}
