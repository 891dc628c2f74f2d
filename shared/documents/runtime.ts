/** The Node that hosts run the agent with. Each hash is of the npm tarball `node-linux-<arch>@<version>`. */
export const RUNTIME = {
  version: '26.15.1',
  sha256: {
    x64: '0a2a8cf5423a174f6b6832fcfae65de4b15e2d332a35f1e79891205103406807',
    arm64: '83c9e67fd4f50c9e8b19799edd37ed43377b432fcc9f876820c8842706cc4c6c',
  },
} as const;
