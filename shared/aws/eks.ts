import { Sha256 } from '@aws-crypto/sha256-js';
import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';
import type { AwsSettings } from './api-client.ts';
import { clientConfig } from './client.ts';

export interface ClusterAccess {
  endpoint: string;
  /** In PEM. */
  authority: string;
  /** EKS takes it for 15 minutes. */
  token: string;
}

/** An EKS token is a presigned `GetCallerIdentity` for one cluster. The cluster makes the call, to learn who signed. */
export function eksAccess(settings: AwsSettings = {}): (cluster: string) => Promise<ClusterAccess> {
  const client = new EKSClient({ ...clientConfig({ maxAttempts: 2 }), ...settings });
  return async (name) => {
    const { cluster } = await client.send(new DescribeClusterCommand({ name }));
    const [endpoint, authority] = [cluster?.endpoint, cluster?.certificateAuthority?.data];
    if (!endpoint || !authority) throw new Error(`It has no endpoint yet: its status is ${cluster?.status}`);

    const region = await client.config.region();
    const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
    const signer = new SignatureV4({ service: 'sts', region, credentials: client.config.credentials, sha256: Sha256 });
    const headers = { host: hostname, 'x-k8s-aws-id': name };
    const query = { Action: 'GetCallerIdentity', Version: '2011-06-15' };
    const signed = await signer.presign(
      { method: 'GET', protocol: 'https:', hostname, path: '/', headers, query },
      { expiresIn: 60 },
    );
    const url = `https://${hostname}/?${new URLSearchParams(signed.query as Record<string, string>)}`;
    const token = `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`;
    return { endpoint, authority: Buffer.from(authority, 'base64').toString(), token };
  };
}
