import { createHash } from 'node:crypto';
import { regExpLiteral, type Subject } from '../shared/template.js';

/** OpenSearch's own, which even an administrator may be forbidden to read. */
export function isSystemIndex(name: string): boolean {
  return /^(\.(opensearch|opendistro|plugins|kibana|ql-|tasks)|security-auditlog-|top_queries-)/.test(name);
}

/** Whether OpenSearch allows an index of this name, which then has no wildcard, comma or date math in it. */
export function isIndexName(name: string): boolean {
  const isLegal = /^(?!\.\.?$)[^_+-]/.test(name) && !/[\s\\/*?"<>|,#:]/.test(name);
  return isLegal && name === name.toLowerCase() && Buffer.byteLength(name) <= 255;
}

/** Only `*` is special. */
export function matches(pattern: string, name: string): boolean {
  return new RegExp(`^${pattern.split('*').map(regExpLiteral).join('.*')}$`).test(name);
}

/** A data stream's name for its backing indexes, and `logs-*` for `logs-2026.01.31` or `logs-000002`. */
export function familyOf(index: string): string {
  return /^\.ds-(.+)-\d+$/.exec(index)?.[1] ?? index.replace(/([-_.])\d[\d._-]*$/, '$1*');
}

/** One name for the indexes that are each named after their tenant, so that one entry of `ignoreDrift` serves all. */
function forAnyTenant(name: string, { tenantId, aliases }: Subject): string {
  const ids = [tenantId, ...Object.values(aliases)].sort((a, b) => b.length - a.length);
  // A name often has `_` or nothing where the id has punctuation.
  const spellings = ids.map((id) =>
    id
      .split(/[_.@|-]/)
      .map(regExpLiteral)
      .join('[_.@|-]?'),
  );
  return name.replace(new RegExp(`(?<![a-z0-9])(${spellings.join('|')})(?![a-z0-9])`, 'gi'), '{tenant}');
}

/** A finding's name, after `opensearch:`. A catalog lists it in `ignoreDrift`, and an index's name may hold any tenant's id. */
export function digestOf(index: string, subject: Subject): string {
  return createHash('sha256')
    .update(forAnyTenant(familyOf(index), subject))
    .digest('hex')
    .slice(0, 12);
}

/** A request's first line may take 4 KB, query included. */
const MAX_PATH = 2500;

/** As many from the start as one URL can name, and at least one. */
export function fittingOneUrl<Named extends { readonly name: string }>(indexes: readonly Named[]): Named[] {
  let length = 0;
  return indexes.filter(({ name }, position) => {
    length += encodeURIComponent(`${name},`).length;
    return position === 0 || length <= MAX_PATH;
  });
}

export function inUrls<Named extends { readonly name: string }>(indexes: readonly Named[]): Named[][] {
  const first = fittingOneUrl(indexes);
  return first.length === 0 ? [] : [first, ...inUrls(indexes.slice(first.length))];
}

export function listOf(indexes: readonly { readonly name: string }[]): string {
  return indexes.map(({ name }) => name).join(',');
}
