import type { Json as Cursor } from '../../core/json.js';
import type { Coverage, CoverageReport } from './coverage.js';

type Position = { readonly part: number; readonly cursor?: Cursor; readonly report?: CoverageReport };

function merged(first: CoverageReport | undefined, second: CoverageReport): CoverageReport {
  if (!first) return second;
  const own = { ...first.own };
  for (const [resource, count] of Object.entries(second.own)) own[resource] = (own[resource] ?? 0) + count;
  return {
    ...first,
    ...second,
    findings: [...first.findings, ...second.findings],
    items: first.items + second.items,
    hasStructure: first.hasStructure || second.hasStructure,
    own,
    unproven: { ...first.unproven, ...second.unproven },
    declared: (first.declared ?? 0) + (second.declared ?? 0),
    notSearched: [...new Set([...first.notSearched, ...second.notSearched])],
  };
}

/** One coverage made of several. The cursor carries the earlier reports, so put the longest last. */
export function inTurn(parts: readonly Coverage[]): Coverage {
  return {
    async page(from, limit, signal) {
      const { part, cursor, report: before } = (from ?? { part: 0 }) as Position;
      const page = await (parts[part] as Coverage).page(cursor, limit, signal);
      const { reads } = page;
      if ('next' in page) return { reads, next: { part, cursor: page.next, report: before } };
      const report = merged(before, page.report);
      return part + 1 < parts.length ? { reads, next: { part: part + 1, report } } : { reads, report };
    },
    close: async () => void (await Promise.all(parts.map((each) => each.close()))),
  };
}
