import type { Item, ItemSource } from '../../coverage/items.js';
import { render, shardsOf } from '../../shared/template.js';
import { Client } from '../client.js';
import { coldIndexes, lookUp } from '../indexes.js';
import { indexPatterns } from '../kind.js';
import { digestOf, isSystemIndex } from '../names.js';
import { type Context, poolsOnCluster, silosOnCluster } from '../peers.js';
import { resourceLike } from './suggestion.js';

/** The names that the resources with an index for each tenant give to this one. */
export function ownIndexes(context: Context): Set<string> {
  const shards = silosOnCluster(context).flatMap(([, { index }]) => shardsOf(index));
  return new Set(shards.map((shard) => render(shard, context.subject)));
}

/** The names of the cluster's indexes, aliases and data streams, which one request lists. */
export function namesOf(context: Context): ItemSource {
  const client = new Client(context, 'inspect');
  // What the catalog spells out is the same for every tenant.
  const spelt = new Set(poolsOnCluster(context).flatMap(([, { index }]) => indexPatterns(index).included));

  return {
    store: 'opensearch',
    noun: 'index name',
    namesOnly: true,
    notSearched: [],
    nameOf: ({ key }) => digestOf(key, context.subject),
    rules: async () =>
      silosOnCluster(context).map(([resource, { index }]) => ({
        resource,
        tests: [{ on: 'the name', template: index, match: 'exact' }],
      })),
    async page(_cursor, _request, signal) {
      const { indices, aliases, data_streams } = await lookUp(client, '*', signal);
      const own = ownIndexes(context);
      const names = [
        ...indices.filter(({ data_stream }) => !data_stream),
        ...data_streams,
        // An alias goes with the last of its indexes.
        ...aliases.filter((alias) => own.has(alias.name) || !alias.indices.every((name) => own.has(name))),
      ].map(({ name }) => name);
      const items = [...names, ...((await coldIndexes(client, signal)) ?? [])]
        .filter((name) => !isSystemIndex(name) && !spelt.has(name))
        .map((name): Item => ({ key: name, keys: [['the name', name]] }));
      return { items };
    },
    suggest: ({ template }) => (template.includes('*') ? undefined : resourceLike(context.config, { index: template })),
    close: async () => client.close(),
  };
}
