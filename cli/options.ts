import { InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../shared/units/duration.ts';

/** Makes a reader's complaint a usage error that names the option. */
export function readWith<T>(read: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return read(text);
    } catch (error) {
      const { message, remedy = '' } = error as Error & { remedy?: string };
      throw new InvalidArgumentError(`${message.replace(/^./, (first) => first.toUpperCase())}. ${remedy}`.trim());
    }
  };
}

export const readDuration = readWith(parseDuration);

export function createIntegerReader(min: number, max: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (/^(0|[1-9]\d*)$/.test(text) && value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Write a whole number from ${min} to ${max}.`);
  };
}

export const readCount = createIntegerReader(1, 9_999_999);

export function limitOption(fallback: number): Option {
  return new Option('--limit <count>', 'show at most this many').default(fallback).argParser(readCount);
}

export function reasonOption(): Option {
  return new Option('--reason <text>', 'why, for the audit trail');
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function addPair(pair: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = pair.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write NAME=VALUE, as in app=orders.');
  return { ...earlier, [pair.slice(0, at)]: pair.slice(at + 1) };
}
