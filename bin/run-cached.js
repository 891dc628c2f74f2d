const { readFileSync, renameSync, statSync, writeFileSync } = require('node:fs');
const { Script } = require('node:vm');

/** The cache only saves time, so one that cannot be read or written is done without. */
function ifPossible(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/**
 * Runs a CommonJS bundle, and keeps the code that V8 compiled for it in a file beside it.
 * Node's own compile cache leaves out the functions that are compiled on first call, which costs `validate` 40% more CPU time.
 */
module.exports = function runCached(file) {
  const cacheFile = `${file}.${statSync(file).mtimeMs}-${process.version}-${process.arch}.cache`;
  const cachedData = ifPossible(() => readFileSync(cacheFile));
  const source = `(function(require,__filename){${readFileSync(file, 'utf8')}\n})`;
  const script = new Script(source, { filename: file, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    const draft = `${cacheFile}.${process.pid}`;
    process.on('exit', () =>
      ifPossible(() => {
        writeFileSync(draft, script.createCachedData(), { flush: true });
        renameSync(draft, cacheFile);
      }),
    );
  }
  script.runInThisContext()(require, file);
};
