import { startOpenSearch } from '../../../cli/local/servers/opensearch.js';

const INDEX = {
  settings: { number_of_replicas: 0, 'translog.durability': 'async' },
  mappings: { dynamic_templates: [{ strings: { match_mapping_type: 'string', mapping: { type: 'keyword' } } }] },
};

export async function openOpenSearch() {
  const server = await startOpenSearch(console.error);
  async function call(method, path, ...lines) {
    const body = lines.map((line) => `${JSON.stringify(line)}\n`).join('') || undefined;
    const headers = { 'content-type': 'application/json' };
    const reply = await fetch(`${server.url}/${path}`, { method, headers, body });
    const json = await reply.json();
    if (!reply.ok || json.errors) throw new Error(JSON.stringify(json));
    return json;
  }
  return {
    url: server.url,
    async fill(index, items, fields) {
      const properties = Object.fromEntries(fields.map((field) => [field, { type: 'keyword' }]));
      await call('PUT', index, { ...INDEX, mappings: { ...INDEX.mappings, properties } });
      const lines = items.flatMap(({ key, body }) => [{ index: { _id: key } }, body]);
      if (lines.length > 0) await call('POST', `${index}/_bulk?refresh`, ...lines);
    },
    existing: async (indexes) => Object.keys(await call('GET', '_alias')).filter((name) => indexes.includes(name)),
    async read(index) {
      await call('POST', `${index}/_refresh`);
      const { hits } = await call('GET', `${index}/_search?size=1000`);
      return hits.hits.map(({ _id, _source }) => ({ key: _id, body: _source }));
    },
    clear: (index) => call('DELETE', index),
    close: server.stop,
  };
}
