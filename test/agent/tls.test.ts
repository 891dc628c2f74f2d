import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { startBucket } from './support/bucket.ts';
import { canTestFaults } from './support/needs.ts';
import { fault, useRig } from './support/rig.ts';

describe.runIf(canTestFaults({ openssl: 'openssl' }))('over TLS', () => {
  const rig = useRig();

  it('runs a step against a certificate that the host trusts, and refuses any other', async () => {
    const name = rig.sandbox.client.status.awsHost;
    const request = `req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=bucket -addext subjectAltName=DNS:${name}`;
    const pem = execFileSync('openssl', request.split(' '), { encoding: 'utf8', stdio: 'pipe' });
    const { objects } = rig.bucket;
    rig.bucket.close();
    rig.bucket = Object.assign(await startBucket({ path: `${rig.sandbox.dir}/aws.sock` }, { key: pem, cert: pem }), {
      objects,
    });
    rig.url = rig.url.replace('http:', 'https:');
    await rig.host.exec(['sh', '-c', 'cat >/tmp/trusted.pem'], { input: pem });

    const step = rig.step({ faults: [fault('noop', {}, 500)] });
    await rig.host.runScript(
      `export CURL_CA_BUNDLE=/tmp/trusted.pem NODE_EXTRA_CA_CERTS=/tmp/trusted.pem\n${step.launchScript()}`,
    );
    expect(await step.report('ended')).toMatchObject({ cause: 'duration', left: [], effects: [{ proven: true }] });

    const untrusted = await rig.step({ faults: [fault('noop')] }).launch();
    expect(untrusted).toMatchObject({ word: 'lease-unreachable', text: expect.stringContaining('self-signed') });
  });
});
