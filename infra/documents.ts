import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { CfnDocument } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { bootIdDocument } from '../shared/documents/boot-id.ts';
import { launchDocument, revertDocument } from '../shared/documents/documents.ts';
import { type HashedFile, hashedFile, type Processor, pinnedRuntime } from '../shared/documents/runtime-file.ts';
import { inspectDocument, prepareDocument } from '../shared/hosts/documents.ts';
import { listenersDocument } from '../shared/hosts/listeners.ts';
import { packagePath } from '../shared/package-path.ts';

/** The SSM documents, and the files that they download. */
export class Documents extends Construct {
  readonly inject: CfnDocument;
  readonly observe: CfnDocument;
  readonly revert: CfnDocument;
  readonly bootId: CfnDocument;
  readonly listeners: CfnDocument;
  readonly inspect: CfnDocument;
  readonly prepare: CfnDocument;
  readonly agent: Asset;
  readonly agentSha256: string;
  readonly runtimes: Record<Processor, Asset>;

  constructor(scope: Construct, id: string, runtimePaths?: Record<Processor, string>) {
    super(scope, id);
    const agent = hashedFile(packagePath('dist/agent/agent.cjs'));
    const x64 = runtimePaths ? hashedFile(runtimePaths.x64) : pinnedRuntime('x64');
    const arm64 = runtimePaths ? hashedFile(runtimePaths.arm64) : pinnedRuntime('arm64');

    this.agentSha256 = agent.sha256;
    this.agent = this.asset('Agent', agent);
    this.runtimes = { x64: this.asset('RuntimeX64', x64), arm64: this.asset('RuntimeArm64', arm64) };

    const hashes = { agentSha256: agent.sha256, runtimeSha256: { x64: x64.sha256, arm64: arm64.sha256 } };
    this.inject = this.document('Inject', launchDocument({ mode: 'inject', ...hashes }));
    this.observe = this.document('Observe', launchDocument({ mode: 'observe', ...hashes }));
    this.revert = this.document('Revert', revertDocument());
    this.bootId = this.document('BootId', bootIdDocument());
    this.listeners = this.document('Listeners', listenersDocument());
    this.inspect = this.document('Inspect', inspectDocument());
    this.prepare = this.document('Prepare', prepareDocument());
  }

  private asset(id: string, { path, sha256 }: HashedFile): Asset {
    return new Asset(this, id, { path, assetHash: sha256 });
  }

  private document(id: string, content: object): CfnDocument {
    // Replacing a document would take away the version that a live run has pinned.
    return new CfnDocument(this, id, { documentType: 'Command', content, updateMethod: 'NewVersion' });
  }
}
