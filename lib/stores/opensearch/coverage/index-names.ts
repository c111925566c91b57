import type { JsonObject } from '../../../core/json.js';
import type { Coverage, Search, SoughtId, Suspicion } from '../../coverage/coverage.js';
import type { Item, ItemSource } from '../../coverage/items.js';
import { scanItems } from '../../coverage/scan.js';
import { tokenFinder } from '../../coverage/tokens.js';
import { render, shardsOf } from '../../shared/template.js';
import { Client } from '../client.js';
import { indexPatterns } from '../index-field.js';
import { coldIndexes, lookUp } from '../indexes.js';
import { digestOf, isSystemIndex } from '../names.js';
import { type Context, poolsOnCluster, silosOnCluster } from '../peers.js';
import { resourceLike } from './suggestion.js';

/** The names that the resources with an index for each tenant give to this one. */
export function ownIndexes(context: Context): Set<string> {
  const shards = silosOnCluster(context).flatMap(([, { index }]) => shardsOf(index));
  return new Set(shards.map((shard) => render(shard, context.subject)));
}

function siloFor(name: string, ids: readonly SoughtId[], { config }: Context): JsonObject | undefined {
  const [index] = ids.flatMap(({ id, placeholder }) => {
    const spelt = id === id.toLowerCase() ? placeholder : placeholder.replace('}', '|lower}');
    return tokenFinder(id)(name).map(({ start, end }) => name.slice(0, start) + spelt + name.slice(end));
  });
  return index === undefined ? undefined : resourceLike(config, { index });
}

/** The names of the cluster's indexes, aliases and data streams, which one request lists. */
function namesOf(context: Context, { ids }: Search): ItemSource {
  const client = new Client(context, 'inspect');
  // What the catalog spells out is the same for every tenant.
  const spelt = new Set(poolsOnCluster(context).flatMap(([, { index }]) => indexPatterns(index).included));

  return {
    store: 'opensearch',
    noun: 'name',
    namesOnly: true,
    notSearched: [],
    nameOf: ({ key }) => digestOf(key, context.subject),
    rules: async () =>
      silosOnCluster(context).map(([resource, { index }]) => ({
        resource,
        tests: [{ on: 'index', template: index, match: 'exact' }],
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
        .map((name): Item => ({ key: name, keys: [['index', name]] }));
      return { items };
    },
    suggest: ({ item }) => siloFor(item.key, ids, context),
    close: async () => client.close(),
  };
}

/** An index is one finding, whether its name or its documents hold the id, so one entry of `ignoreDrift` covers it. */
function asIndexFinding(finding: Suspicion): Suspicion {
  const { match, suggestion, shape } = finding;
  if (!match.startsWith('id:')) return finding;
  return {
    ...finding,
    match: match.slice('id:'.length),
    why: "An index, an alias or a data stream is named after the tenant, and no resource drops it. Add one with no field. If it is not the tenant's, attest that.",
    shape: suggestion ? String(suggestion.index) : shape,
  };
}

export function indexNames(context: Context, search: Search): Coverage {
  const { page, close } = scanItems(namesOf(context, search), context, search);
  return {
    async page(...request) {
      const result = await page(...request);
      if ('next' in result) return result;
      const findings = result.report.findings.map(asIndexFinding);
      // Other indexes' names do not show that a pooled index is the right one.
      const pooled = poolsOnCluster(context).length > 0 && { items: 0, hasStructure: undefined };
      return { ...result, report: { ...result.report, findings, ...pooled } };
    },
    close,
  };
}
