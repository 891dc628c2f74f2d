/** CloudFormation has been seen to update a document and leave its default version as it was. */
export const LATEST_VERSION = '$LATEST';

/** The S3 keys of what a host downloads. */
export interface HostFiles {
  agent: string;
  runtimeX64: string;
  runtimeArm64: string;
}

/** Document versions, with the files whose hashes are written into them. A run stores this as JSON. */
export interface Release {
  agentSha256: string;
  versions: { inject: string; observe: string };
  files: HostFiles;
}
