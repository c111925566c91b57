import type { CommonConfig } from '../stores/kind.js';
import { kindOf } from '../stores/kinds.js';
import { linkIn, sharedPrefix } from '../stores/shared/template.js';
import { isDeclared } from './declared.js';
import { declaredKeysIn, declaresAllUnder, keyTestsIn } from './declared-keys.js';
import type { NoTenantDataInput } from './document.js';
import { strayPlaceholders } from './placeholders.js';
import { type CatalogProblem, quote } from './problems.js';

const FORMS =
  'postgres:SCHEMA.TABLE, mysql:DATABASE.TABLE, s3:BUCKET:KEY, dynamodb:TABLE:KEY, cognito:POOL:NAME, redis:HOST:PORT/DATABASE:KEY, opensearch:INDEX:VALUE, or KIND:NAME for secrets, parameters, log-groups and stack';

/** Whether the declared keys leave every resource something to erase, and can be kept from it. */
function keysProblem(match: string, configs: ReadonlyMap<string, CommonConfig>): string | undefined {
  const declared = declaredKeysIn(match);
  if (!declared) return undefined;
  // `_id=` stands for the OpenSearch documents that have no value, which no link finds.
  const isValue = !declared.key.startsWith('_id=');
  for (const [resource, config] of configs) {
    for (const { template } of keyTestsIn(declared, config)) {
      const start = sharedPrefix(template);
      if (declaresAllUnder(declared, start)) {
        return `covers all that the resource ${resource} finds, and what is declared is never erased; declare a longer prefix`;
      }
      if (config.kind === 'opensearch' && linkIn(template) && isValue && declared.key.startsWith(start)) {
        return `could be a value of the link in ${resource}, and OpenSearch documents are not tested against noTenantData; keep that value out of the link's source instead`;
      }
    }
  }
  return undefined;
}

function formProblem(match: string): string | undefined {
  // An OpenSearch finding is named by its resource's own pattern, such as `docs-*`.
  if (
    match
      .replace(/^opensearch:[^:]+:/, '')
      .slice(0, -1)
      .includes('*')
  )
    return 'can have a * only at its end; give each start an entry of its own';
  if (declaredKeysIn(match)) return undefined;
  if (!/^(postgres|mysql):/.test(match)) {
    return `must be ${FORMS}, and may end in *; list other findings in policy.ignoreDrift`;
  }
  return /\*$|:[^."][^.]*\.[^"]/.test(match)
    ? undefined
    : 'must name schema.table, in exact letter case and without quotes, as in postgres:public.plans or mysql:app.plans';
}

export function declaredProblems(
  entries: readonly NoTenantDataInput[],
  configs: ReadonlyMap<string, CommonConfig>,
): CatalogProblem[] {
  const tables = [...configs].flatMap(([resource, config]) => {
    const name = kindOf(config).findingName?.(config);
    return name ? [{ resource, name }] : [];
  });
  return entries.flatMap((entry, position) => {
    const path = ['noTenantData', position, 'match'];
    const declared = { noTenantData: [entry] };
    const covered = tables.find(({ name }) => isDeclared(declared, name));
    const fix = entry.match.endsWith('*') ? 'list the other tables one by one' : 'remove this or that';
    const message =
      formProblem(entry.match) ??
      keysProblem(entry.match, configs) ??
      (covered &&
        `covers ${quote(covered.name)}, the table of the resource ${covered.resource}, and what is declared is never erased; ${fix}`);
    return message ? [{ path, message }] : strayPlaceholders(entry.match, path);
  });
}
