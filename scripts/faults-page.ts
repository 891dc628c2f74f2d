import { globSync } from 'node:fs';
import { type FaultArgument, faultArguments, meaningOf } from '../cli/fault-arguments.ts';
import { catalogue } from '../shared/faults/catalogue.ts';
import type { Fault } from '../shared/faults/fault.ts';
import { packagePath } from '../shared/package-path.ts';

const INTRODUCTION = `# Faults

<!-- Generated from the catalogue by \`node scripts/generate-docs.ts\`. -->

A fault goes under \`faults:\` in a [template](templates.md), with its arguments under \`args:\`. \`squall faults TYPE\` prints the
same reference. A host that lacks a fault's tools refuses it; for a [container or pod](containers.md) they must be on its node.
Disruption runs from 0 to 10, and the kill switch reverts the highest first.`;

const code = (text: string): string => `\`${text}\``;

/** Outside code spans, a description is plain text. */
function escaped(text: string): string {
  return text.replace(/`[^`]*`|[*<_]/g, (found) => (found.length > 1 ? found : `\\${found}`));
}

function table(rows: string[][]): string {
  const [head = [], ...body] = rows;
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [head, head.map(() => '---'), ...body].map(line).join('\n');
}

function placeOf(fault: Fault): string {
  if (fault.via === 'api') return fault.family === 'kubernetes' ? 'The Kubernetes API' : 'The EC2 API';
  return { machine: 'Hosts', container: 'Containers', both: 'Hosts, containers' }[fault.only ?? 'both'];
}

function argumentRow(argument: FaultArgument): string[] {
  const { name, required, default: fallback } = argument;
  return [code(name), required ? 'required' : fallback ? code(fallback) : '', escaped(meaningOf(argument, code))];
}

function section(fault: Fault): string {
  const tools = fault.via === 'host' ? fault.tools.map((tool) => [tool].flat().map(code).join(' or ')) : [];
  const [example] = globSync(`examples/{faults,kubernetes}/**/${fault.type}.yaml`, { cwd: packagePath() }).sort();
  const sentences = [
    escaped(fault.summary),
    ...(tools.length > 0 ? [`Needs ${tools.join('; ')}.`] : []),
    ...(example ? [`[Example](../${example}).`] : []),
  ];
  const rows = [['Argument', 'Default', 'Meaning'], ...faultArguments(fault).map(argumentRow)];
  return `## ${fault.type}\n\n${sentences.join(' ')}\n\n${table(rows)}`;
}

export function faultsPage(): string {
  const index = catalogue.map((one) => [`[${one.type}](#${one.type})`, one.family, placeOf(one), `${one.disruption}`]);
  const overview = table([['Fault', 'Family', 'Acts on', 'Disruption'], ...index]);
  return `${[INTRODUCTION, overview, ...catalogue.map(section)].join('\n\n')}\n`;
}
