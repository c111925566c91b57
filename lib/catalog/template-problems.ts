import { ID_RULES, type TenantIdFormat } from '../core/tenant-id.js';
import type { ConfigProblem, KeyTest, Locator } from '../stores/kind.js';
import { testsOf } from '../stores/shared/key-tests.js';
import { formatOf, isPlaceholder, linkIn, type Part, parseTemplate, written } from '../stores/shared/template.js';
import { holds } from './links.js';
import { misspellings } from './placeholders.js';

/** Each shard costs a request in every round of erasing and verifying. */
const MAX_SHARDS = 1000;

function rangeProblems({ ranges }: KeyTest, parts: readonly Part[]): string[] {
  const found = parts.filter((part) => part.type === 'range');
  const [first] = found;
  if (first && !ranges) {
    return [`cannot take a range such as ${written(first)}; give each number a resource of its own`];
  }
  const backwards = found.find(({ from, to }) => from > to);
  if (backwards) return [`${written(backwards)} is empty; put the lower number first`];
  const shards = found.reduce((product, { from, to }) => product * (to - from + 1), 1);
  return shards > MAX_SHARDS ? [`has ${shards} shards, and ${MAX_SHARDS} are allowed; use a prefix instead`] : [];
}

function wildcardProblems({ wildcards, match }: KeyTest, parts: readonly Part[]): string[] {
  const at = parts.flatMap(({ type }, position) => (type === 'wildcard' ? position : []));
  if (match === 'prefix' && at.includes(parts.length - 1)) {
    return ['ends in *, but a prefix already matches whatever follows it; remove the *'];
  }
  if (at.length > 0 && !wildcards) {
    return [
      'has a *, which is no wildcard here; name the whole value, or a prefix that ends before it. ' +
        'If the * is part of the key, write \\*, in single quotes in YAML',
    ];
  }
  if (at.some((position) => at.includes(position + 1))) {
    return ['has **, but a * stays inside one segment; write */ once for each segment'];
  }
  // Nothing would say where the value ends, and the proof leaves links out.
  const segment = /[^/]*\{\}[^/]*/.exec(parts.map(outline).join(''))?.[0];
  return segment?.includes('*') ? ['has a * in the same segment as its link; put a / between them'] : [];
}

function outline(part: Part): string {
  if (part.type === 'literal') return part.text.replace(/[^/]/g, '');
  return { link: '{}', wildcard: '*' }[part.type as string] ?? '';
}

/** Whether the end of each id can be told. */
function boundaryProblems({ match }: KeyTest, parts: readonly Part[], tenantIds: TenantIdFormat): string[] {
  return parts.flatMap((part, position) => {
    const next = parts[position + 1];
    if (part.type === 'literal' && next && isPlaceholder(next) && /(^|[^A-Za-z0-9])\$$/.test(part.text)) {
      return 'has a $ before a placeholder, which would be looked for in the key; remove the $';
    }
    const continuation = isPlaceholder(part) && ID_RULES[formatOf(part, tenantIds)].continuation;
    if (!continuation) return [];
    if (next && next.type !== 'literal') {
      return `has nothing between ${written(part)} and ${written(next)}; separate them with / # or :`;
    }
    if (match === 'exact' || (next && !continuation.test(next.text.charAt(0)))) return [];
    return (
      `${written(part)} must be followed by a character that no id can hold, such as / # or :, ` +
      'or the prefix would also match longer ids'
    );
  });
}

function testProblems(test: KeyTest, tenantIds: TenantIdFormat, resources: ReadonlySet<string>): string[] {
  const { template } = test;
  const parts = parseTemplate(template);
  const unfit = [...rangeProblems(test, parts), ...wildcardProblems(test, parts)];
  const problems = [
    ...misspellings(test, resources),
    ...(unfit.length > 0 ? unfit : boundaryProblems(test, parts, tenantIds)),
  ];
  if (/^[“‘„].*[”’“]$/.test(template))
    problems.push('is in curly quotes, which would be part of the key; use " instead');
  if (template.endsWith('\n'))
    problems.push('ends in a line break, which would be part of the key; write it on one line');
  return [...new Set(problems)];
}

/** What is wrong with one locator by itself. `resources` are the names of all resources. */
export function templateProblems(
  locator: Locator,
  tenantIds: TenantIdFormat,
  resources: ReadonlySet<string>,
): ConfigProblem[] {
  const tests = testsOf(locator);
  const problems = tests.flatMap((test) =>
    testProblems(test, tenantIds, resources).map((message) => ({ field: test.field, message })),
  );
  const links = tests.flatMap(({ template }) => parseTemplate(template)).filter(({ type }) => type === 'link');
  if (links.length > 1) {
    const message =
      'has more than one link, and a locator takes one; use a prefix that ends after the first, or link to a field that holds the whole key';
    problems.push({ field: tests.findLast(({ template }) => linkIn(template))?.field ?? locator.field, message });
  }
  const isMisspelt = tests.some((test) => misspellings(test, resources).length > 0);
  if (!isMisspelt && links.length === 0 && !holds(locator, 'tenant') && !holds(locator, 'alias')) {
    const message =
      'has no {tenant} or {alias.NAME}, and no link, so it would match the same data for every tenant; add one';
    problems.push({ field: locator.field, message });
  }
  return problems;
}
