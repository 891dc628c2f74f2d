import { hostsFolder } from '../hosts/call.ts';
import { HUB } from '../hosts/identity.ts';
import type { HostGroup } from '../hosts/protocol.ts';

export const CLUSTER_NAME = 'sandbox';
export const API_PORT = 6443;
/** In the cluster's folder. It leads to the API server from outside the hub. */
export const API_SOCKET = 'api.sock';
/** Where the API server asks the local AWS whose a token is. */
export const AUTHENTICATE_PATH = '/sandbox/eks/authenticate';
export const API_URL = `https://${HUB.gateway}:${API_PORT}`;
export const SERVICE_RANGE = '10.96.0.0/24';
export const podRange = (hostNumber: number): string => `10.244.${hostNumber}.0/24`;

export const NODES: HostGroup = { count: 1, node: true, bare: true, tags: { squall: 'pods' } };

export const clusterFolder = (dir: string, ...parts: string[]): string => hostsFolder(dir, 'cluster', ...parts);
/** The API server's own certificate, followed by its authority's. */
export const certificateFile = (dir: string): string => clusterFolder(dir, 'pki', 'apiserver.crt');
export const adminConfigFile = (dir: string): string => clusterFolder(dir, 'admin.conf');

export function kubeconfig(cluster: object, user: object): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': CLUSTER_NAME,
    contexts: [{ name: CLUSTER_NAME, context: { cluster: CLUSTER_NAME, user: 'user' } }],
    clusters: [{ name: CLUSTER_NAME, cluster }],
    users: [{ name: 'user', user }],
  });
}
