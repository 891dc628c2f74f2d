import { brotliCompressSync, constants } from 'node:zlib';
import { build, type Plugin } from 'esbuild';
import { noteBundled } from './licences.ts';

/**
 * Bundles a CommonJS dependency as one compressed string, which is unpacked when it is first imported.
 * V8 parses all of a bundle at every start, even the parts that never run, but only skims a string.
 */
export function packDependency(name: string): Plugin {
  return {
    name: `pack ${name}`,
    setup(bundle) {
      bundle.onResolve({ filter: new RegExp(`^${name}$`) }, ({ path }) => ({ path, namespace: name }));
      bundle.onLoad({ filter: /./, namespace: name }, async () => {
        const { outputFiles, metafile } = await build({
          entryPoints: [name],
          bundle: true,
          platform: 'node',
          minify: true,
          write: false,
          metafile: true,
        });
        noteBundled(metafile);
        const params = { [constants.BROTLI_PARAM_QUALITY]: 6 };
        const packed = brotliCompressSync(outputFiles[0]?.contents ?? '', { params }).toString('base64');
        const source = `require('node:zlib').brotliDecompressSync(Buffer.from('${packed}', 'base64')).toString()`;
        const run = `require('node:vm').compileFunction(${source}, ['module', 'exports', 'require'])`;
        return { contents: `${run}(module, exports, require('node:module').createRequire(process.execPath));` };
      });
    },
  };
}
