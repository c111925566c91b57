import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };

const pages = execFileSync('git', ['ls-files', '*.md'], { encoding: 'utf8' }).trim().split('\n');
const proseOf = (page) => readFileSync(page, 'utf8').replace(/^```.*?^```/gms, '');

/** As GitHub makes them. */
function anchorsOf(page) {
  const headings = proseOf(page).match(/(?<=^#+ ).+/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function targetOf(page, link) {
  const [path] = link.split('#');
  return path ? join(dirname(page), path) : page;
}

function leadsSomewhere(page, link) {
  const [, anchor] = link.split('#');
  const target = targetOf(page, link);
  return existsSync(target) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

const links = pages.flatMap((page) =>
  (proseOf(page).match(/(?<=\]\()(?!https?:)[^)]+/g) ?? []).map((link) => ({ page, link })),
);

test('every relative link in the docs leads to a file, and to its heading', () => {
  expect(links).toContainEqual({ page: 'README.md', link: 'docs/cli.md#local' });
  expect(links.filter(({ page, link }) => !leadsSomewhere(page, link))).toEqual([]);
});

test('no page in the tarball links to a file outside it', () => {
  const entries = ['README.md', 'LICENSE', 'package.json', ...manifest.files];
  const isPacked = (path) => entries.some((entry) => `${path}/`.startsWith(`${entry}/`));
  const leaving = links.filter(({ page, link }) => isPacked(page) && !isPacked(targetOf(page, link)));
  expect(leaving).toEqual([]);
});

test('every page of the manual is linked from another', () => {
  const linked = links.map(({ page, link }) => [page, targetOf(page, link)]).filter(([from, to]) => from !== to);
  expect(pages.filter((page) => page.startsWith('docs/') && !linked.some(([, to]) => to === page))).toEqual([]);
});
