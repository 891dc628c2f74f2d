import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { chartSvg } from '../../../shared/report/chart.ts';
import { chartsOf } from '../../../shared/report/charts.ts';
import { reportHtml } from '../../../shared/report/html.ts';
import { consoleLinks } from '../../../shared/report/links.ts';
import { reportMarkdown } from '../../../shared/report/markdown.ts';
import { sparkline } from '../../../shared/report/sparkline.ts';
import { START, sampleRun } from '../cli/sample-run.ts';

const context = { region: 'eu-west-1', apps: { orders: { logGroups: ['/shop/orders'], traceService: 'orders' } } };

test("users' and hosts' text adds no tag, attribute, link or cell", () => {
  const text = '"><script>x</script> ![a](https://example.com) | `b`\n# c';
  const tags = (html) => html.match(/<\/?\w+| [\w-]+="/g);
  expect(tags(reportHtml(sampleRun(text), context))).toEqual(tags(reportHtml(sampleRun('x'.repeat(50)), context)));
  const structure = (markdown) => markdown.replace(/\\./g, '').match(/[<>[\]|`\n]|:\/\//g);
  expect(structure(reportMarkdown(sampleRun(text), context))).toEqual(structure(reportMarkdown(sampleRun(), context)));
});

test('a chart has the limits in force, the fault as the hosts saw it, the breach and the blip', () => {
  const [chart] = chartsOf(sampleRun());
  expect(chart.rules).toEqual([
    { kind: 'limit', value: 120 },
    { kind: 'baseline', value: 100 },
  ]);
  const bands = chart.bands.map(({ kind, from, to }) => [kind, (from - START) / 1000, (to - START) / 1000]);
  expect(bands).toEqual([
    ['before', -60, 1],
    ['fault', 2, 81],
    ['blip', 20, 30],
    ['breach', 50, 80],
  ]);
});

test('the line breaks where data is missing', () => {
  const [chart] = chartsOf(sampleRun());
  const { source } = chartSvg({ ...chart, points: chart.points.toSpliced(5, 1) });
  expect(source.match(/class="values" d="([^"]*)"/)[1].match(/M/g)).toHaveLength(2);
});

test('every point falls inside the picture', async () => {
  const values = fc.array(fc.double({ min: -1e15, max: 1e15, noNaN: true }), { maxLength: 8 });
  const property = fc.property(values, (list) => {
    const points = list.map((value, at) => [START + at * 10_000, value]);
    const { source } = chartSvg(chartsOf(sampleRun('m', { armed: null, samples: { m: points } }))[0]);
    const heights = [...source.matchAll(/cy="([^"]*)"/g)].map((match) => Number(match[1]));
    expect(heights.filter((y) => y >= 20 && y <= 184)).toHaveLength(list.length);
  });
  await fc.assert(property, { seed: 1 });
});

test('a run that never started still has a report', () => {
  const refused = { verdict: 'refused', startedAt: null, plan: null, armed: null, steps: [], samples: {}, targets: [] };
  const html = reportHtml(sampleRun('orders', refused), context);
  expect(html).toContain('<strong>refused</strong>');
  expect(html).not.toMatch(/undefined|NaN|<svg/);
});

test('links open the console at the time of the run', () => {
  const urls = consoleLinks(['orders'], { from: 60_000, to: 120_000 }, context).map(({ url }) => url.split('#')[1]);
  expect(urls).toEqual([
    'logsV2:log-groups/log-group/$252Fshop$252Forders/log-events$3Fstart$3D0$26end$3D180000',
    "xray:traces/query?~(query~(expression~'service*28*22orders*22*29)~context~(timeRange~(end~'1970-01-01T00*3A03*3A00.000Z~start~'1970-01-01T00*3A00*3A00.000Z)))",
  ]);
});

test('a squeezed sparkline keeps its spike', () => {
  expect(sparkline([0, 0, 0, 7, 0, 0], { width: 3 })).toBe('▁█▁');
  expect(sparkline([])).toBe('');
});
