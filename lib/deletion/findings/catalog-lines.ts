import type { Catalog } from '../../catalog/catalog.js';
import { declaredProblems } from '../../catalog/declared-problems.js';
import type { Json, JsonObject } from '../../core/json.js';
import type { FindingDetails } from '../../tasks/evidence.js';

/** A line of YAML for each part of the catalog that could cover a finding. One of them is enough. */
export type CatalogLines = { readonly resources?: string; readonly noTenantData?: string };

type Finding = FindingDetails & { readonly name: string; readonly resource: string; readonly uncatalogued?: true };

/** The keys that say how a store is reached, and not which of its items are meant. */
const CONNECTION_KEYS = new Set([
  ...['url', 'host', 'port', 'database', 'tls', 'ca', 'secret', 'verifySecret'],
  ...['auth', 'domain', 'replicationGroup', 'serverlessCache', 'user', 'verifyUser'],
  ...['region', 'roleArn', 'verifyRoleArn', 'replicas'],
]);
const LONGEST_NAME = 40;

/** JSON's strings are YAML's, once the characters that YAML takes for line breaks or forbids are escaped too. */
function yamlOf(value: Json | undefined): string {
  if (Array.isArray(value)) return `[${value.map(yamlOf).join(', ')}]`;
  if (typeof value === 'object' && value !== null) {
    const given = Object.entries(value).filter(([, each]) => each !== undefined);
    return `{ ${given.map(([key, each]) => `${/^[a-z]\w*$/i.test(key) ? key : yamlOf(key)}: ${yamlOf(each)}`).join(', ')} }`;
  }
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped);
}

/** After its table, or after the resource and the words of its keys. It is added to `taken`. */
function newName({ resource, shape, suggestion }: Finding, taken: Set<string>): string {
  const table = typeof suggestion?.table === 'string' && !shape ? suggestion.table.replace(/^[^.]*\./, '') : undefined;
  const text = table ?? `${resource} ${shape?.replace(/\{.*?\}/g, ' ') ?? ''}`;
  const words = text.toLowerCase().match(/[a-z][a-z0-9]*/g) ?? ['table'];
  const stem = [...new Set(words)].join('-').slice(0, LONGEST_NAME).replace(/-$/, '');
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem}-${number}`;
  taken.add(name);
  return name;
}

function resourceLine(finding: Finding, { targets }: Catalog, taken: Set<string>): string | undefined {
  const { suggestion, resource } = finding;
  if (!suggestion) return undefined;
  const config = targets.find(({ id }) => id === resource)?.config;
  const kind = suggestion.kind ?? config?.kind;
  const connection = Object.entries(config?.kind === kind ? (config ?? {}) : {}).filter(([key]) =>
    CONNECTION_KEYS.has(key),
  );
  const keys: JsonObject = { kind, ...Object.fromEntries(connection), ...suggestion };
  return `${newName(finding, taken)}: ${yamlOf(keys)}`;
}

/** Adds the lines that would cover each finding, with names that neither the catalog nor another line has. */
export function withCatalogLines<Each extends Finding>(
  findings: readonly Each[],
  catalog: Catalog,
): (Each & { readonly catalogLines?: CatalogLines })[] {
  // YAML reads the first three as other than text, and the last is the start of a placeholder.
  const taken = new Set([...Object.keys(catalog.resources), 'true', 'false', 'null', 'alias']);
  const entries = findings.flatMap(({ name, uncatalogued }) => (uncatalogued ? { match: name, reason: 'WHY' } : []));
  const problems = declaredProblems(entries, new Map(Object.entries(catalog.resources)));
  const refused = new Set(problems.map(({ path }) => entries[path[1] as number]?.match));
  return findings.map((finding) => {
    const { name, uncatalogued } = finding;
    const resources = resourceLine(finding, catalog, taken);
    const noTenantData = uncatalogued && !refused.has(name) ? `- { match: ${yamlOf(name)}, reason: WHY }` : undefined;
    return resources || noTenantData ? { ...finding, catalogLines: { resources, noTenantData } } : finding;
  });
}
