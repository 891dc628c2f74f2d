import { readFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import * as z from 'zod';
import { API_SOCKET, CLUSTER_NAME, certificateFile, clusterFolder } from '../cluster/places.ts';
import type { Hosts } from '../hosts/client.ts';
import { relay } from '../hosts/relay.ts';
import { shortSocketPath } from '../hosts/socket-path.ts';
import { arn, nameOf, REGION } from './account.ts';
import { callerOf } from './identity.ts';
import { jsonRefusal, jsonReply, parseJson } from './protocols.ts';
import { AwsError, type Reply, type Request, type Service, unsupported } from './service.ts';
import { readClaim, verifyRequest } from './signature.ts';
import type { Stack } from './stack.ts';

const TOKEN_LIFE_SECONDS = 900;
const LONGEST_TOKEN = 4096;
const reviewSchema = z.object({ apiVersion: z.string(), spec: z.object({ token: z.string() }) });

interface AccessEntry {
  ClusterName: string;
  PrincipalArn: string;
  KubernetesGroups: string[];
}

export interface Eks {
  service: Service;
  /** Answers the API server's TokenReview, as EKS's authenticator does. */
  authenticate(request: Request): Reply;
}

/** The key that signed the token for this cluster. Throws unless the signature holds. */
function signerOf(secret: string, token: string): string {
  const encoded = token.length <= LONGEST_TOKEN && /^k8s-aws-v1\.([\w-]+)$/.exec(token)?.[1];
  const {
    protocol,
    host,
    pathname,
    search,
    searchParams: query,
  } = new URL(Buffer.from(encoded || '', 'base64url').toString());
  const headers = { host, 'x-k8s-aws-id': CLUSTER_NAME };
  const request = { method: 'GET', url: pathname + search, path: pathname, query, headers, body: Buffer.alloc(0) };
  const claim = readClaim(request);
  const isSts =
    protocol === 'https:' && host === `sts.${REGION}.amazonaws.com` && query.get('Action') === 'GetCallerIdentity';
  if (!isSts || claim?.service !== 'sts' || !(Number(claim.expiresSeconds) <= TOKEN_LIFE_SECONDS)) {
    throw new Error('The token is not a presigned GetCallerIdentity');
  }
  if (!claim.signedHeaders.split(';').includes('x-k8s-aws-id')) throw new Error("The cluster's name is not signed");
  verifyRequest(secret, request, { ...claim, expiresSeconds: TOKEN_LIFE_SECONDS });
  return claim.accessKeyId;
}

export async function startEks(stack: Stack, secret: string, { dir, status }: Hosts): Promise<Eks> {
  const entries = stack.all<AccessEntry>('AWS::EKS::AccessEntry').map(({ properties }) => properties);
  const front =
    status.clusterTools &&
    (await relay({ host: '127.0.0.1', port: 0 }, { path: shortSocketPath(clusterFolder(dir), API_SOCKET).path }));

  function describe(name: string): Reply {
    if (!front || name !== CLUSTER_NAME) {
      throw new AwsError('ResourceNotFoundException', `No cluster found for name: ${name}.`, 404);
    }
    // The name that the API server's own certificate has.
    const endpoint = `https://localhost:${(front.address() as AddressInfo).port}`;
    const certificateAuthority = { data: readFileSync(certificateFile(dir), 'base64') };
    return jsonReply({
      cluster: { name, arn: arn('eks', `cluster/${name}`), status: 'ACTIVE', endpoint, certificateAuthority },
    });
  }

  function review(token: string): object {
    try {
      const caller = callerOf(signerOf(secret, token));
      const entry = entries.find(
        ({ ClusterName, PrincipalArn }) => ClusterName === CLUSTER_NAME && nameOf(PrincipalArn) === caller.role,
      );
      if (!entry) throw new Error(`${caller.arn} has no access entry`);
      return { authenticated: true, user: { username: caller.arn, groups: entry.KubernetesGroups } };
    } catch (error) {
      return { authenticated: false, error: (error as Error).message };
    }
  }

  return {
    service: {
      parse({ method, path }) {
        const name = method === 'GET' && /^\/clusters\/([\w-]+)$/.exec(path)?.[1];
        if (!name) throw unsupported(`${method} ${path} of EKS`);
        const resources = [arn('eks', `cluster/${name}`)];
        return { action: 'DescribeCluster', resources, input: { name }, answer: () => describe(name) };
      },
      refuse: jsonRefusal,
    },
    authenticate({ body }) {
      const { apiVersion, spec } = reviewSchema.parse(parseJson(body));
      return jsonReply({ apiVersion, kind: 'TokenReview', status: review(spec.token) });
    },
  };
}
