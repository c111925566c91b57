import { foldOf, linkIn, mapTemplate, parseTemplate } from '../shared/template.js';
import { isIndexName, isSystemIndex } from './names.js';

export function indexPatterns(index: string): { readonly included: string[]; readonly excluded: string[] } {
  const parts = index.split(',').map((part) => part.trim());
  return {
    included: parts.filter((part) => !part.startsWith('-')),
    excluded: parts.filter((part) => part.startsWith('-')).map((part) => part.slice(1)),
  };
}

/** For `docs-{tenant}`. With no wildcard in it, no id can make it name a second index. */
function siloIndexProblem(index: string): string | undefined {
  const parts = parseTemplate(index);
  if (/[*,]/.test(index)) return "must be one whole name, with no * or comma, because the tenant's index is dropped";
  if (linkIn(index)) return 'takes no link, because a value of any row could then drop an index; use {alias.NAME}';
  if (/[A-Z]/.test(mapTemplate(index, String, () => '')) || parts.some((part) => foldOf(part) === 'upper')) {
    return "must be in lower case, as every index's name is; write {tenant|lower} if ids have capitals";
  }
  const sample = mapTemplate(index, String, () => 'x');
  if (sample.startsWith('.') || isSystemIndex(sample))
    return "could name one of OpenSearch's own indexes; start it with other text";
  return isIndexName(sample) ? undefined : 'has a character that no index can have in its name; remove it';
}

export function indexProblem(index: string): string | undefined {
  if (/[{}]/.test(index)) return siloIndexProblem(index);
  const { included, excluded } = indexPatterns(index);
  const names = [...included, ...excluded];
  if (index.includes(':')) return 'cannot reach into another cluster; give that cluster a resource of its own';
  if (included.length === 0) return 'only leaves indexes out; start it with those to search, as in docs-*,-docs-old';
  return names.every((name) => /^(?!\.\.?$)[^\s\\/?"<>|#_+-][^\s\\/?"<>|#]*$/.test(name))
    ? undefined
    : 'must be indexes, aliases, data streams or patterns such as docs-*, separated by commas';
}
