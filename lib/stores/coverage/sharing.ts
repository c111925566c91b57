import { type Scan, scanOf, type WholeStore } from '../whole-store.js';
import type { Item, ItemSource } from './items.js';

/** The same source, read through the context's `scan`. Its items must come whole, whoever asks. */
export function sharing(source: ItemSource, context: { readonly scan?: Scan }): ItemSource {
  const store: WholeStore<Item> = {
    name: source.store,
    async page(cursor, size, signal) {
      const request = { limit: Math.min(size.reads, size.items), needsFields: () => true };
      const { items, reads = items.length, next } = await source.page(cursor, request, signal);
      return { items, reads, next };
    },
  };
  return { ...source, page: (cursor, { limit }, signal) => scanOf(context, limit)(store, cursor, signal) };
}
