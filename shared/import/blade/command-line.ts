import { split } from 'shlex';
import type { Candidate, Draft } from '../draft.ts';
import { Fields, invalid, refuse } from '../fields.ts';
import { readExperiment } from './experiment.ts';

/** Such as `$`, `root@web:~#` or `[root@web ~]#`. A `#` by itself starts a comment. */
const PROMPT = /[$%>]|\[?[\w.-]{1,64}@[^#$\n]{1,200}[#$]/.source;
const BLADE = new RegExp(String.raw`^[ \t]*(?:(?:${PROMPT}) +)?(?:sudo +)?(?:[\w./~-]*\/)?blade[ \t]+`);
const LONGEST_COMMAND = 65_536;
const QUOTED_OR_ACTIVE = /\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<=\s)#.*|[;&|<>()`$]|(?<=[\s=])[“‘–—]/gs;
/** Flags that take no value, so that the word after one is not its own. */
const SWITCHES = new Set(
  `read write force retain-handle include-buffer-cache avoid-being-killed ignore-peer-port ignore-not-found random debug async after
   consumer provider producer rest httpclient3 httpclient4 okhttp3 help`.split(/\s+/),
);

export function holdsCommands(text: string): boolean {
  return new RegExp(BLADE, 'm').test(text) && !/^\s{0,8}"?(apiVersion|Resources|actions)"? *:/m.test(text);
}

/** The words that a shell would pass on. Whatever a shell would expand or run is refused. */
export function wordsOf(command: string): string[] {
  const literal = command.replace(QUOTED_OR_ACTIVE, (found, offset: number) => {
    if (found.startsWith('#')) return '';
    if (/^[“‘–—]/.test(found)) invalid(`${found} comes from a word processor; type a plain quote or dash`);
    const [placeholder] = /^<[\w -]{1,40}>/.exec(command.slice(offset, offset + 42)) ?? [];
    if (placeholder) invalid(`${placeholder} is a placeholder; write the value`);
    const isActive = found.length === 1 || (found.startsWith('"') && /[$`]/.test(found.replace(/\\./gs, '')));
    return isActive
      ? refuse(`a shell would act on ${found} here; write one command, with its values spelled out`)
      : found;
  });
  try {
    return split(literal);
  } catch {
    return invalid('a quote is not closed');
  }
}

function parse(words: string[]): { names: string[]; flags: Fields } {
  const names: string[] = [];
  const flags = new Map<string, string>();
  for (let at = 0; at < words.length; at++) {
    const word = words[at] === '-d' ? '--debug' : words[at] === '-h' ? '--help' : (words[at] ?? '');
    const [, name, attached] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === undefined) {
      names.push(word);
      continue;
    }
    if (flags.has(name)) invalid(`--${name} is given twice`);
    const isBare = SWITCHES.has(name) || (words[at + 1] ?? '--').startsWith('--');
    flags.set(name, attached ?? (isBare ? 'true' : (words[++at] ?? '')));
    if (attached === undefined && isBare && !SWITCHES.has(name))
      refuse(`--${name} has no value, and is no switch that Squall knows`);
  }
  return { names, flags: new Fields(Object.fromEntries(flags), '--') };
}

function readCommand(line: string, draft: Draft): Fields {
  if (!BLADE.test(line)) refuse('it is not a blade command', 'no-experiment');
  if (line.length > LONGEST_COMMAND) invalid(`the command is longer than ${LONGEST_COMMAND} characters`);
  const { names, flags } = parse(wordsOf(line.replace(BLADE, '')));
  const [verb, ...rest] = names;
  if (flags.has('help') || rest.includes('help')) refuse('it asks for help, and creates no fault', 'no-experiment');
  if (verb !== 'create' && verb !== 'c')
    refuse(`blade ${verb} creates no fault; Squall prepares and undoes each by itself`, 'no-experiment');
  draft.name = rest.join('-');
  let scope = 'host';
  if (rest[0] === 'docker' || rest[0] === 'cri') scope = rest.shift() ?? scope;
  else if (rest[0] === 'k8s') {
    const [, within = '', target] = /^(\w+)-(.+)$/.exec(rest[1] ?? '') ?? [];
    if (!target) invalid('after k8s comes a scope and a target, such as pod-cpu');
    scope = within;
    rest.splice(0, 2, target);
  }
  const [target, action, stray] = rest;
  if (!target || !action) invalid('blade create needs a target and an action');
  if (stray !== undefined) invalid(`${JSON.stringify(stray)} belongs to no flag`);
  readExperiment({ scope, target, action, flags }, draft);
  return flags;
}

function hasComment(line: string): boolean {
  return line.length <= LONGEST_COMMAND && Boolean(` ${line}`.match(QUOTED_OR_ACTIVE)?.at(-1)?.startsWith('#'));
}

/** One for each line that is not blank or a comment. A backslash continues a line. */
export function commandCandidates(text: string): Candidate[] {
  const commands: { line: number; command: string; cutOffAt?: number }[] = [];
  let isOpen = false;
  for (const [index, typed] of text.split('\n').entries()) {
    const line = typed.replaceAll('\u00a0', ' ').trimEnd();
    if (!isOpen && /^\s*(#|```|$)/.test(line)) continue;
    let current = commands.at(-1);
    // A shell would run the command without these flags, and so on more than its author meant.
    if (current && !isOpen && /^\s*\p{Pd}+[a-z]/iu.test(line)) current.cutOffAt ??= index + 1;
    else if (!current || !isOpen) {
      current = { line: index + 1, command: '' };
      commands.push(current);
    }
    // A comment ends the command, even after a backslash.
    isOpen = line.endsWith('\\') && !hasComment(line);
    current.command += isOpen ? line.slice(0, -1) : line;
  }
  return commands.map(({ line, command, cutOffAt }) => ({
    line,
    format: 'chaosblade',
    read: (draft) =>
      cutOffAt && BLADE.test(command)
        ? invalid(
            `the flags on line ${cutOffAt} are cut off from the command; end each line before them with \\, with no comment or blank line between`,
          )
        : readCommand(command, draft),
  }));
}
