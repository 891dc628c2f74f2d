import { closeSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';

export interface SourceFile {
  file: string;
  text: string;
}

export const MAX_SOURCE_BYTES = 1_000_000;

let buffer: Buffer | undefined;

/** Reads UTF-8, and stops just past the size limit, so that the parser refuses a huge file at once. */
export function readSource(file: string): SourceFile {
  buffer ??= Buffer.allocUnsafe(MAX_SOURCE_BYTES + 1);
  const descriptor = openSync(file, 'r');
  try {
    let length = 0;
    for (let got = 1; got > 0 && length < buffer.length; length += got) {
      got = readSync(descriptor, buffer, length, buffer.length - length, null);
    }
    return { file, text: buffer.toString('utf8', 0, length) };
  } finally {
    closeSync(descriptor);
  }
}

const NOT_OURS =
  /^\.|^node_modules$|^cdk\.out$|^services\.ya?ml$|^(package(-lock)?|tsconfig|cdk(\.context)?)\.json$|\.schema\.json$/;

/** The file itself, or the YAML and JSON files in and below a folder, sorted. Includes any squall.yaml. */
export function sourceFilesIn(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path, { withFileTypes: true })
    .filter((entry) => !NOT_OURS.test(entry.name))
    .flatMap((entry) => {
      if (entry.isDirectory()) return sourceFilesIn(join(path, entry.name));
      return /\.(ya?ml|json)$/i.test(entry.name) ? [join(path, entry.name)] : [];
    })
    .sort();
}
