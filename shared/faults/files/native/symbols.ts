import { basename } from 'node:path';
import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import type { Image, Span } from './image.ts';
import { chooseSite, type Site } from './site.ts';
import { type Instruction, parseDisassembly } from './x86.ts';

interface FunctionSymbol extends Span {
  name: string;
}

const GO_RUNTIME = 'runtime.goexit';
// A large program has hundreds of thousands of symbols, which the agent should not hold. A stripped one has only -D.
const LIST = `for table in -p -D; do nm $table --defined-only -S "$3" -- "$1"; done | grep -F -e "$2" -e ${GO_RUNTIME}`;
const COLD = /\.cold(\.\d+)?$| \[clone \.cold(\.\d+)?\]$/;

/** `shop::price` names every overload, and `shop::price(int)` one. */
export function namesFunction(typed: string, symbol: string): boolean {
  const squeeze = (name: string): string => name.replace(/\[abi:\w+\]|\s/g, '');
  const [wanted, name] = [squeeze(typed), squeeze(symbol)];
  return (
    name === wanted || (name.startsWith(`${wanted}(`) && /\)(const|volatile|&)*$/.test(name) && !name.includes(')::'))
  );
}

async function symbolsIn(host: Host, image: Image, typed: string): Promise<FunctionSymbol[]> {
  const stem = typed.replace(/(?<=.)[(<[ ].*/, '');
  const style = typed.startsWith('_Z') ? '--no-demangle' : '--demangle';
  const { stdout } = await host.run(['sh', '-c', LIST, 'sh', image.file, stem, style], { mayFail: true });
  // Empty output must not be cached as the file's answer if the process exited before nm opened it.
  if (!host.stat(image.file)) throw new Error(`Cannot read ${image.path}: ${image.file} no longer exists.`);
  if (stdout.includes(` ${GO_RUNTIME}`)) {
    throw new Refusal(
      'unsupported',
      `${image.path} is written in Go, whose runtime would crash on a patch. Use io-delay or an HTTP fault.`,
    );
  }
  // A single @ marks a version that is kept only for old programs.
  return [...stdout.matchAll(/^(\w+) (\w+) [TtWw] ([^@\n]+)(?:@@.*)?$/gm)]
    .map(([, start, size, name = '']) => ({
      name,
      start: Number(`0x${start}`),
      end: Number(`0x${start}`) + Number(`0x${size}`),
    }))
    .filter(({ name }) => namesFunction(typed, name.replace(COLD, '')))
    .filter(({ start }, index, all) => all.findIndex((one) => one.start === start) === index);
}

async function disassemble(host: Host, { file }: Image, { start, end }: Span): Promise<Instruction[]> {
  const range = [`--start-address=${start}`, `--stop-address=${end}`];
  return parseDisassembly((await host.run(['objdump', '-dzw', '--insn-width=15', ...range, '--', file])).stdout);
}

async function siteIn(host: Host, image: Image, typed: string): Promise<Site | undefined> {
  const symbols = await symbolsIn(host, image, typed);
  const [first, ...overloads] = symbols.filter(({ name }) => !COLD.test(name));
  if (!first) return undefined;
  if (overloads.length > 0) {
    const names = [first, ...overloads]
      .slice(0, 6)
      .map(({ name }) => `"${name}"`)
      .join(', ');
    throw new Refusal(
      'no-match',
      `${image.path} has several functions named ${typed}: ${names}. Name one, with its parameters.`,
    );
  }
  const cold = await Promise.all(symbols.filter((one) => one !== first).map((part) => disassemble(host, image, part)));
  return chooseSite(typed, await disassemble(host, image, first), cold.flat());
}

/** Finds a function among a process's images. It reads each file once, however many processes have loaded it. */
export function functionFinder(
  host: Host,
  typed: string,
  library?: string,
): (images: Image[]) => Promise<{ image: Image; site: Site }> {
  const known = new Map<string, Site | undefined>();
  return async (images) => {
    const found: { image: Image; site: Site }[] = [];
    const wanted = ({ path }: Image): boolean =>
      !library ||
      path === library ||
      [`${library}.`, `${library}-`].some((start) => `${basename(path)}.`.startsWith(start));
    // glibc's loader has private copies of libc functions, which would make their names ambiguous. musl's is its libc.
    for (const image of images.filter((one) => wanted(one) && !/^ld-(?!musl)/.test(basename(one.path)))) {
      if (!known.has(image.identity)) known.set(image.identity, await siteIn(host, image, typed));
      const site = known.get(image.identity);
      if (site) found.push({ image, site });
      if (site && image === images[0]) break;
    }
    const [only, other] = found;
    if (only && !other) return only;
    if (only)
      throw new Refusal(
        'no-match',
        `${typed} is in both ${only.image.path} and ${other?.image.path}. Choose one with "library".`,
      );
    const where = library
      ? `a library ${library} that ${images[0]?.path} has loaded`
      : `${images[0]?.path} or its libraries`;
    throw new Refusal(
      'no-match',
      `There is no function ${typed} in ${where}. Compare with "nm -C": it must have a symbol of type T, t or W.`,
    );
  };
}
