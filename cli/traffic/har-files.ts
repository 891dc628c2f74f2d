import { existsSync, statSync } from 'node:fs';
import { openRecording, type Recording } from '../../shared/traffic/har/read-file.ts';
import { HarFile } from '../../shared/traffic/har/write-file.ts';
import { badInput } from '../errors.ts';
import { onFile } from '../files.ts';
import { fileError } from './flags.ts';

export function openHarFile(path: string): Promise<Recording> {
  // It is read twice, which a pipe cannot be.
  if (!onFile('read', path, () => statSync(path)).isFile()) {
    throw badInput(`${path} is not a file.`, 'Name a HAR file on disk.');
  }
  return openRecording(path).catch(fileError('read', path));
}

export function createHarFile(path: string): Promise<HarFile> {
  if (existsSync(path)) throw badInput(`${path} exists already.`, 'Remove it, or name another file.');
  return HarFile.create(path).catch(fileError('write', path));
}
