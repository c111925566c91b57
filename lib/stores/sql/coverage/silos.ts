import type { Suspicion } from '../../coverage/coverage.js';
import { tokenFinder } from '../../coverage/tokens.js';
import { parseTemplate, render } from '../../shared/template.js';
import { silosIn } from '../silos.js';
import type { Query } from '../sql.js';
import { listed } from './findings.js';
import type { Scan } from './plan.js';
import type { Tally } from './tally.js';
import { isAffixed, tenantsAmong } from './tenants.js';

/** A template with no fixed text reads `audit` as a tenant. Such a schema has no table that any other tenant's has. */
async function impostors(scan: Scan, query: Query): Promise<Suspicion[]> {
  const { context, search, schema, dialect } = scan;
  const templateOf = (name: string): string => schema.silos.get(name)?.config.schema ?? '';
  const bare = new Set([...schema.silos.keys()].filter((name) => parseTemplate(templateOf(name)).length === 1));
  if (bare.size < 2 || search.hasErased) return [];
  const containers = ((await dialect.silos?.list(query)) ?? []).filter(({ name }) => bare.has(name));
  const holders = new Map<string, number>();
  for (const table of containers.flatMap(({ tables }) => tables)) holders.set(table, (holders.get(table) ?? 0) + 1);
  const names = containers
    .filter(({ tables }) => tables.length > 0 && tables.every((table) => holders.get(table) === 1))
    .map(({ name }) => name)
    .filter((name) => name !== render(templateOf(name), context.subject));
  // Of two that differ, either may be a tenant's, and only a job knows one.
  if (search.ids.length === 0 && names.length === containers.length) return [];
  const tenants = await tenantsAmong(scan, query, names);
  const findings = names
    .filter((name) => !tenants.has(name))
    .map(
      (name): Suspicion => ({
        match: `${dialect.kind}:${name}.*`,
        why: `${templateOf(name)} reads ${name} as a tenant's, but it has none of the tables that the others have. Add resources for its tables, or declare it in noTenantData. If it is another tenant's, attest that.`,
        uncatalogued: true,
        unless: [{ tenants: [name], elsewhere: true }],
      }),
    );
  return listed(findings, `more:${dialect.kind}:schemas`);
}

/** Counts the tenants' schemas, and finds those that a template reads as another tenant's and yet may be this one's. */
export async function siloFindings(scan: Scan, query: Query, tally: Tally): Promise<Suspicion[]> {
  const { context, search, schema, dialect } = scan;
  const findings = await impostors(scan, query);
  tally.items += schema.silos.size;
  for (const { name: resource, config } of search.ids.length > 0 ? silosIn(context) : []) {
    const own = render(config.schema, context.subject);
    const names = [...schema.silos].flatMap(([name, silo]) => (silo.name === resource ? name : []));
    const twins = names.filter((name) => name !== own && name.toLowerCase() === own.toLowerCase());
    for (const name of twins) {
      const why = `The schema ${name} has the tenant's id in another letter case. If your data layer folds ids, write {tenant|lower} in the schema of ${resource}. If it is another tenant's, attest that.`;
      findings.push({ match: `case:${dialect.kind}:${name}`, why, resource });
    }
    if (schema.silos.has(own) && !config.retain) tally.own[resource] = 1;
    if (schema.silos.has(own) || search.hasErased || twins.length > 0) continue;

    // A name often has underscores where an id has other punctuation, or none.
    const bare = (name: string): string => name.replace(/[^\p{L}\p{N}]/gu, '').toLowerCase();
    const find = tokenFinder(context.subject.tenantId);
    const [longer] = names.flatMap((text) => find(text).map((span) => ({ ...span, text })));
    const respelt = names.find((name) => bare(name) === bare(own));
    const suspect = respelt ?? (longer && (await isAffixed(scan, query, names, longer)) ? longer.text : undefined);
    if (suspect === undefined) continue;
    const why = `${resource} finds no schema of the tenant's, and reads ${suspect} as another tenant's. If that is this tenant's, correct the resource's schema, or name it by an alias. If not, attest that.`;
    findings.push({ match: `misread:${dialect.kind}:${resource}`, why, resource, examples: [suspect] });
  }
  return findings;
}
