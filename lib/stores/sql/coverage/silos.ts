import type { Suspicion } from '../../coverage/coverage.js';
import { tokenFinder } from '../../coverage/tokens.js';
import { render } from '../../shared/template.js';
import { silosIn } from '../silos.js';
import type { Query } from '../sql.js';
import type { Scan } from './plan.js';
import type { Tally } from './tally.js';
import { isAffixed } from './tenants.js';

/** Counts the tenants' schemas, and finds those that a template reads as another tenant's and yet may be this one's. */
export async function siloFindings(scan: Scan, query: Query, tally: Tally): Promise<Suspicion[]> {
  const { context, search, schema, dialect } = scan;
  const findings: Suspicion[] = [];
  tally.items += schema.silos.size;
  for (const { name: resource, config } of search.ids.length > 0 ? silosIn(context) : []) {
    const own = render(config.schema, context.subject);
    const names = [...schema.silos].flatMap(([name, silo]) => (silo.name === resource ? name : []));
    const twins = names.filter((name) => name !== own && name.toLowerCase() === own.toLowerCase());
    for (const name of twins) {
      const why = `The schema ${name} has the tenant's id in another letter case. If your data layer folds ids, write {tenant|lower} in the schema of ${resource}. If it is another tenant's, attest that.`;
      findings.push({ match: `case:${dialect.kind}:${name}`, why });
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
    findings.push({ match: `misread:${dialect.kind}:${resource}`, why, examples: [suspect] });
  }
  return findings;
}
