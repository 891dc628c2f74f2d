import { readFileSync } from 'node:fs';
import type { Plugin } from 'esbuild';

/** A computed key keeps its object from being shaken out, and EC2's schemas for all its operations are full of them. */
function withPlainKeys(schemas: string): string {
  const constants = new Map(
    [...schemas.matchAll(/^const (_\w+) = ("[^"]*");$/gm)].map(([, name, text]) => [name, text]),
  );
  return schemas.replace(/\[(_\w+)\]:/g, (key, name) => (constants.has(name) ? `${constants.get(name)}:` : key));
}

/** Leaves out of a bundle what the AWS SDK would load at every start and never use. */
export const leanSdk: Plugin = {
  name: 'lean-sdk',
  setup({ onLoad, onResolve, resolve }) {
    onLoad({ filter: /@aws-sdk\/client-[\w-]+\/dist-es\/schemas\/schemas_0\.js$/ }, ({ path }) => ({
      contents: withPlainKeys(readFileSync(path, 'utf8')),
    }));

    // The presigner pins a client of its own.
    onResolve({ filter: /^@aws-sdk\/client-s3$/ }, ({ path, importer, kind }) =>
      importer.includes('s3-presigned-post') ? resolve(path, { kind, resolveDir: process.cwd() }) : undefined,
    );

    // An import of node:http reads all of its getters, and the one for WebSocket loads a second HTTP stack.
    onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === 'require-call' ? undefined : { path: 'http', namespace: 'required' },
    );
    onLoad({ filter: /^http$/, namespace: 'required' }, () => ({ contents: "module.exports = require('node:http');" }));
  },
};
