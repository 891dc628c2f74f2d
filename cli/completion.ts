import type { Command } from 'commander';

/** Each script asks `squall completion --for` at every Tab, so it never goes stale. No answer means file names. */
export const completionScripts: Record<string, string> = {
  bash: `_squall() {
  local IFS=$'\\n'
  COMPREPLY=($(squall completion --for -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _squall squall`,
  zsh: `#compdef squall
_squall() {
  local -a found
  found=(\${(f)"$(squall completion --for -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _squall ]]; then _squall; else compdef _squall squall; fi`,
  fish: `function __squall_complete
  set -l current (commandline -ct)
  squall completion --for -- (commandline -opc)[2..-1] "$current" 2>/dev/null | string match -r '.+'
  or __fish_complete_path "$current"
end
complete -c squall -f -a '(__squall_complete)'`,
};

/** What the last of `words`, which may be empty, can become. */
export function completions(program: Command, words: string[]): string[] {
  const typed = words.at(-1) ?? '';
  let command = program;
  for (const word of words.slice(0, -1)) command = command.commands.find((one) => one.name() === word) ?? command;
  const help = command.createHelp();
  const options = help.visibleOptions(command);
  const awaited = options.find(({ long, required }) => required && long === words.at(-2));
  let known: readonly string[];
  if (awaited) known = awaited.argChoices ?? [];
  else if (typed.startsWith('-')) known = options.flatMap(({ long }) => long ?? []);
  else if (command.commands.length > 0) known = help.visibleCommands(command).map((one) => one.name());
  else known = command.registeredArguments[0]?.argChoices ?? [];
  return known.filter((word) => word.startsWith(typed));
}
