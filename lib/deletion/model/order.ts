import type { Catalog, Target } from '../../catalog/catalog.js';
import type { Evidence } from '../../tasks/evidence.js';

/**
 * The order of erasure: what the catalog says with `after` and `derivedFrom`, and what the survey learnt from foreign
 * keys. A parent table waits for its children, and so for whatever they wait for.
 */
export class EraseOrder {
  private readonly targets: readonly Target[];
  /** By target id: those that the catalog puts directly before it. */
  private readonly written = new Map<string, Target[]>();
  /** By target id: those that directly wait for it, for either reason. */
  private readonly waiters = new Map<string, Target[]>();
  /** By target id: those that it directly waits for, for either reason. */
  private readonly awaited = new Map<string, Target[]>();
  private readonly derived: ReadonlySet<string>;

  constructor({ targets }: Catalog, evidenceOf: (target: Target) => Evidence) {
    this.targets = targets;
    const byResource = new Map<string, Target[]>();
    for (const target of targets) {
      byResource.set(target.resource, [...(byResource.get(target.resource) ?? []), target]);
      this.waiters.set(target.id, []);
    }
    const named = (names: readonly string[] = []): Target[] => names.flatMap((name) => byResource.get(name) ?? []);
    for (const target of targets) {
      const { after, derivedFrom } = target.config;
      const original = named([target.resource]).filter(({ id }) => id === target.resource && id !== target.id);
      const written = [...named(after), ...named(derivedFrom), ...original];
      // safeguard: foreign-key-order
      const children = named(evidenceOf(target).referencedBy).filter(({ store }) => store === target.store);
      this.written.set(target.id, written);
      this.awaited.set(target.id, [...written, ...children]);
      for (const { id } of [...written, ...children]) this.waiters.get(id)?.push(target);
    }
    const derived = targets.filter(({ phase }) => phase === 'derived');
    this.derived = new Set([...derived.map(({ id }) => id), ...this.downstreamOf(derived)]);
  }

  phaseOf({ id }: Target): Target['phase'] {
    return this.derived.has(id) ? 'derived' : 'primary';
  }

  directlyBefore({ id }: Target): readonly Target[] {
    return this.awaited.get(id) ?? [];
  }

  /** The ids of all that wait for any of these, directly or not. */
  downstreamOf(targets: readonly Target[]): Set<string> {
    const waitersOf = (id: string): string[] => (this.waiters.get(id) ?? []).map((waiter) => waiter.id);
    const reached = new Set(targets.flatMap(({ id }) => waitersOf(id)));
    for (const id of reached) for (const waiter of waitersOf(id)) reached.add(waiter);
    return reached;
  }

  /** The ids of the targets that wait for unfinished work in another store. Within a store, its driver keeps order. */
  heldUpBy(unfinished: readonly Target[]): Set<string> {
    // Two different stores are enough to know that one is not the waiter's own.
    const awaited = new Map<string, Set<string>>();
    const queue = unfinished.map(({ id, store }) => ({ id, store }));
    for (const { id, store } of queue) {
      for (const waiter of this.waiters.get(id) ?? []) {
        const stores = awaited.get(waiter.id) ?? new Set();
        if (stores.size === 2 || stores.has(store)) continue;
        awaited.set(waiter.id, stores.add(store));
        queue.push({ id: waiter.id, store });
      }
    }
    const heldUp = this.targets.filter(({ id, store }) => [...(awaited.get(id) ?? [])].some((each) => each !== store));
    return new Set(heldUp.map(({ id }) => id));
  }

  /** Each target that the catalog puts after another, although foreign keys make that other wait for it. */
  contradictions(): { readonly target: Target; readonly awaited: Target }[] {
    return this.targets.flatMap((target) => {
      const written = this.written.get(target.id) ?? [];
      const downstream = written.length > 0 ? this.downstreamOf([target]) : undefined;
      const awaited = written.find(({ id }) => downstream?.has(id));
      return awaited ? [{ target, awaited }] : [];
    });
  }
}
