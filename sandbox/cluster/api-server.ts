import { spawn } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'undici';
import { HUB } from '../hosts/identity.ts';
import type { Settings } from '../hosts/protocol.ts';
import { relay } from '../hosts/relay.ts';
import { retry } from '../hosts/retry.ts';
import { shortSocketPath } from '../hosts/socket-path.ts';
import { toolsEnv } from './install.ts';
import * as places from './places.ts';

export const START_LIMIT_MS = 180_000;

export interface ApiServer {
  /** The administrator's kubeconfig. */
  config: string;
  get<Body>(path: string): Promise<Body>;
  /** Starts one of the cluster's programs in the hub, and resolves if it ends. */
  start(program: string, args: string[]): Promise<void>;
}

/** Kubernetes' own control plane runs in the hub, where no fault reaches it, as on EKS. */
export async function startApiServer({ dir, awsPort }: Settings, tools: string): Promise<ApiServer> {
  const at = (name: string): string => places.clusterFolder(dir, name);
  mkdirSync(at('.'));
  const write = (name: string, text: string | Buffer): string => {
    writeFileSync(at(name), text, { mode: 0o600 });
    return at(name);
  };
  const start: ApiServer['start'] = async (program, args) => {
    const log = openSync(at(`${program}.log`), 'a');
    const env = { ...toolsEnv(tools), HOME: at('.') };
    const [code] = await once(spawn(program, args, { cwd: at('.'), env, stdio: ['ignore', log, log] }), 'exit');
    if (code !== 0) throw new Error(`${program} failed: ${readFileSync(at(`${program}.log`), 'utf8').slice(-600)}`);
  };

  const token = randomBytes(16).toString('hex');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const key = write('accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  const authenticator = places.kubeconfig({ server: `http://${HUB.aws}:${awsPort}${places.AUTHENTICATE_PATH}` }, {});
  const servers = Promise.all([
    start('etcd', [`--data-dir=${at('etcd')}`, '--unsafe-no-fsync']),
    start('kube-apiserver', [
      '--etcd-servers=http://127.0.0.1:2379',
      `--cert-dir=${at('pki')}`,
      `--advertise-address=${HUB.gateway}`,
      `--secure-port=${places.API_PORT}`,
      `--token-auth-file=${write('tokens.csv', `${token},admin,admin,system:masters\n`)}`,
      ...(awsPort ? [`--authentication-token-webhook-config-file=${write('authenticator.conf', authenticator)}`] : []),
      '--authorization-mode=RBAC',
      `--service-cluster-ip-range=${places.SERVICE_RANGE}`,
      '--service-account-issuer=https://kubernetes.default.svc',
      `--service-account-key-file=${key}`,
      `--service-account-signing-key-file=${key}`,
      '--kubelet-preferred-address-types=InternalIP',
    ]),
  ]);

  let dispatcher: Agent | undefined;
  const call = async (path: string): Promise<string> => {
    dispatcher ??= new Agent({ connect: { ca: readFileSync(places.certificateFile(dir)) } });
    const headers = { authorization: `Bearer ${token}` };
    const { statusCode, body } = await request(places.API_URL + path, { dispatcher, headers });
    const text = await body.text();
    if (statusCode !== 200) throw new Error(`The cluster answered ${statusCode} for ${path}: ${text}`);
    return text;
  };
  // The key is written after the certificate, which is then whole.
  const ready = retry(() => readFileSync(at('pki/apiserver.key')) && call('/readyz'), START_LIMIT_MS, 200);
  await Promise.race([servers, ready]);

  const authority = readFileSync(places.certificateFile(dir), 'base64');
  const config = places.kubeconfig({ server: places.API_URL, 'certificate-authority-data': authority }, { token });
  writeFileSync(places.adminConfigFile(dir), config, { mode: 0o600 });
  const common = [`--kubeconfig=${places.adminConfigFile(dir)}`, '--leader-elect=false', '--secure-port=0'];
  start('kube-scheduler', common).catch(console.error);
  start('kube-controller-manager', [
    ...common,
    `--root-ca-file=${places.certificateFile(dir)}`,
    `--service-account-private-key-file=${key}`,
    `--flex-volume-plugin-dir=${at('volume-plugins')}`,
  ]).catch(console.error);
  await relay({ path: shortSocketPath(at('.'), places.API_SOCKET).path }, { host: HUB.gateway, port: places.API_PORT });
  return { config, start, get: async (path) => JSON.parse(await call(path)) };
}
