import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { parseServices } from '../../../sandbox/services/parse.ts';
import { parsePolicy } from '../../../shared/policy/parse.ts';
import { parseTemplates } from '../../../shared/template/parse.ts';
import { whole } from '../template/support.ts';

const pages = globSync(['*.md', 'docs/*.md']);
const prose = (page) => readFileSync(page, 'utf8').replace(/```.*?```/gs, '');

/** As GitHub makes them from headings. */
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(target) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

it('every link and anchor leads somewhere', () => {
  const links = pages.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)(.*?)\)/g)].map(([, link]) => [page, link]),
  );
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(([page, link]) => !leadsSomewhere(page, link))).toEqual([]);
});

it('every YAML example is a valid template, policy or services file, or a part of one', () => {
  // That page's example is of a fault that its reader adds.
  const examples = pages
    .filter((page) => page !== 'docs/adding-a-fault.md')
    .flatMap((file) =>
      [...readFileSync(file, 'utf8').matchAll(/^( *)```yaml\n(.*?)```/gms)].map(([, indent, text]) => ({
        file,
        text: text.replace(new RegExp(`^${indent}`, 'gm'), ''),
      })),
    );
  expect(examples.length).toBeGreaterThan(20);
  for (const { file, text } of examples) {
    const isTemplate = /^(id|target|faults|observability|schedule|triggers|traffic):/m.test(text);
    const parseOther = /^services:/m.test(text) ? parseServices : parsePolicy;
    const { problems } = isTemplate
      ? parseTemplates({ file, text: whole(text), vars: {} }, undefined)
      : parseOther({ file, text });
    expect.soft(problems, text).toEqual([]);
  }
});
