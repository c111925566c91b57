import { type Generation, generationOf } from '../shared/generation.js';
import { fitsAnyTenant } from '../shared/key-shapes.js';
import { conflictMessage, fitsSubject, type ItemShape, itemConflictFinder } from '../shared/ownership.js';
import { labelOf } from './indexes.js';
import type { FieldAccess, Owner, Shape } from './layout.js';
import { isMetadata } from './mapping.js';
import { isPaired, type PooledContext } from './peers.js';
import type { Found } from './reader.js';

/** A document that may be the tenant's and cannot be erased has a reason, with its fix. */
export type Verdict = 'erasable' | 'not-theirs' | { readonly why: string };

/** `own` are the tenant's values in its field. */
export type Judged = Found & { readonly verdict: Verdict; readonly own: readonly string[] };

/** A path may be spelt as nested objects, as keys with dots, or both, with arrays at any level. */
function valuesAt(node: unknown, path: string): unknown[] {
  if (Array.isArray(node)) return node.flatMap((each) => valuesAt(each, path));
  if (node === null || node === undefined) return [];
  if (path === '') return [node];
  if (typeof node !== 'object') return [];
  // Only a path with dots has several spellings.
  if (!path.includes('.')) return Object.hasOwn(node, path) ? valuesAt(Reflect.get(node, path), '') : [];
  return Object.entries(node).flatMap(([key, child]) =>
    path === key || path.startsWith(`${key}.`) ? valuesAt(child, path.slice(key.length + 1)) : [],
  );
}

/** A field as the document was written, and as it was indexed. Coercion and copy_to make them differ. */
export function readings({ hit, index }: Found, { field, sourcePath }: FieldAccess = index.shape): unknown[][] {
  if (isMetadata(field)) return hit[field] === undefined ? [] : [[hit[field]]];
  const written = sourcePath ? valuesAt(hit._source, sourcePath) : [];
  return [written, hit.fields?.[field] ?? []].filter((values) => values.length > 0);
}

/** Both readings as one list. `flat` would take several times as long, for every document. */
function textsIn([written = [], indexed = []]: readonly unknown[][]): string[] {
  return written.concat(indexed).map(String);
}

/** Which documents are one tenant's. The query only nominates them; each is then judged by what it holds. */
export class Selection {
  private readonly context: PooledContext;
  private readonly isPaired: boolean;
  private readonly conflictFinders = new WeakMap<Shape, (found: Found) => string | undefined>();

  constructor(context: PooledContext) {
    this.context = context;
    this.isPaired = isPaired(context);
  }

  /** `terms` are the values of the field that are the tenant's. */
  judge(page: readonly Found[], terms: ReadonlySet<string>): Judged[] {
    const judged = page.map((found): Judged => {
      const lists = readings(found);
      const own = textsIn(lists).filter((value) => terms.has(value));
      return { hit: found.hit, index: found.index, verdict: this.verdict(found, lists, terms), own };
    });
    const rivals = judged.map((found) => (found.verdict === 'not-theirs' ? undefined : this.rivalOf(found)));
    const count = rivals.filter(Boolean).length;
    return judged.map((found, position) => {
      const template = rivals[position];
      if (!template) return found;
      return {
        ...found,
        verdict: { why: conflictMessage({ resource: this.context.name, count, noun: 'document', template }) },
      };
    });
  }

  /** The locator that gives the document to a different tenant. */
  private rivalOf(found: Found): string | undefined {
    const { shape } = found.index;
    const find =
      this.conflictFinders.get(shape) ??
      itemConflictFinder(
        shape.owners.map((owner) => this.itemShapeOf(owner)),
        this.context,
      );
    this.conflictFinders.set(shape, find);
    return find(found);
  }

  /** Of a field with several values, the one that is most plainly another tenant's decides. */
  private itemShapeOf(owner: Owner): ItemShape<Found> {
    const isOwn = fitsSubject(owner, this.context.subject);
    const isAnyones = fitsAnyTenant(owner, this.context.tenantIds);
    const keyOf = (found: Found): string | undefined => {
      const values = textsIn(readings(found, owner)).filter(Boolean);
      const others = values.filter((value) => !isOwn(value));
      return others.find(isAnyones) ?? others[0] ?? values[0];
    };
    return { ...owner, keyOf };
  }

  private verdict(found: Found, lists: readonly unknown[][], terms: ReadonlySet<string>): Verdict {
    const { config } = this.context;
    const { hit, index } = found;
    const isIndexed = Boolean(hit.matched_queries?.length);
    const isTenants = (each: unknown): boolean => terms.has(String(each));
    if (!isIndexed && !lists.some((values) => values.some(isTenants))) return 'not-theirs';

    const generation = this.generationOf(found);
    if (generation === 'other') return 'not-theirs';
    const some = (rest: string): Verdict => ({
      why: `Some of the tenant's documents in ${labelOf(index, config)} ${rest}, then resume.`,
    });
    const isAlone = lists.length > 0 && lists.every((values) => values.every(isTenants));
    if (this.isPaired && isAlone === Boolean(config.member)) return 'not-theirs';
    if (config.member) {
      if (!valuesAt(hit._source, index.shape.sourcePath ?? config.field).some(isTenants)) {
        return some(
          `list it in ${config.field} by copy_to, or in another spelling. Name the field that _source has, or correct them`,
        );
      }
    } else if (!isAlone) {
      return some(
        `may also be another's: ${config.field} holds a second value, or another spelling. Add a resource with member, or take the tenant out of them`,
      );
    }
    if (generation === 'unknown') {
      return some(
        `have no generation number in ${config.generationField}, so they may be another generation's. Set it`,
      );
    }
    return index.readOnly
      ? some(`cannot be ${config.member ? 'changed' : 'deleted'}, because it ${index.readOnly}`)
      : 'erasable';
  }

  private generationOf({ hit, index }: Found): Generation {
    const { generationPath } = index.shape;
    if (!generationPath) return 'this';
    return generationOf(valuesAt(hit._source, generationPath).join() || undefined, this.context.subject);
  }
}
