import { type Command, Option } from 'commander';
import { connect } from '../connect.ts';
import { writeText } from '../files.ts';
import { emit } from '../output.ts';

interface Options {
  format?: 'html' | 'markdown' | 'md';
  out?: string;
}

async function report(id: string, { format, out }: Options): Promise<void> {
  const { call, region } = await connect();
  const [run, { apps }, { reportHtml }, { reportMarkdown }] = await Promise.all([
    call('getRun', { id }),
    call('policy', {}),
    import('../../shared/report/html.ts'),
    import('../../shared/report/markdown.ts'),
  ]);
  const html = format ? format === 'html' : !/\.(md|markdown)$/i.test(out ?? '');
  const page = (asHtml: boolean): string => (asHtml ? reportHtml : reportMarkdown)(run, { apps, region });
  if (out === '-') return emit({ text: page(html) }, () => page(html).trimEnd());
  const kinds = format || out ? [html] : [true, false];
  const files = kinds.map((asHtml) => {
    const file = out ?? `squall-${encodeURIComponent(run.id)}.${asHtml ? 'html' : 'md'}`;
    writeText(file, page(asHtml));
    return file;
  });
  emit({ files }, () => files.map((file) => `Wrote ${file}`));
}

export function addReportCommand(runs: Command): void {
  runs
    .command('report')
    .description("Write a run's report as squall-ID.html and squall-ID.md")
    .argument('<id>', 'the run')
    .addOption(new Option('--format <name>', 'write only this one').choices(['html', 'markdown', 'md']))
    .option('--out <file>', 'write only this file, or - for stdout; a name that ends in .md gets Markdown')
    .action(report);
}
