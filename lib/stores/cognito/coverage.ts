import type { Json } from '../../core/json.js';
import type { Coverage, CoveragePage, CoverageReport, Search } from '../coverage/coverage.js';
import type { ItemSource } from '../coverage/items.js';
import { scanItems } from '../coverage/scan.js';
import { type Context, Pool } from './pool.js';
import { RoleGroups } from './role-groups.js';
import { GROUPS_FIELD, testsIn, userSource } from './user-source.js';

/** The users are scanned, then the names of the groups, and then each doubtful group is weighed. */
type PoolCursor = {
  readonly stage: 'users' | 'groups' | 'roles';
  readonly from?: Json;
  readonly report?: CoverageReport;
  readonly doubtful: readonly string[];
};

/** A role has many members, so it is met long before this many tenants that share a user are. */
const MAX_DOUBTFUL = 200;
const READS_TO_WEIGH = 21;

function groupSource(context: Context, pool: Pool, users: ItemSource): ItemSource {
  return {
    ...users,
    noun: 'group',
    namesOnly: true,
    rules: async () =>
      testsIn(context)
        .filter(({ on }) => on === GROUPS_FIELD)
        .map(({ resource, on, template }) => ({ resource, tests: [{ on, template, match: 'exact' }] })),
    async page(cursor, _request, signal) {
      const { items, token } = await pool.groups(cursor as string | undefined, signal);
      return { items: items.map((key) => ({ key, keys: [[GROUPS_FIELD, key]] })), reads: 1, next: token };
    },
  };
}

function withGroups(users: CoverageReport, groups: CoverageReport): CoverageReport {
  const own = { ...groups.own, ...users.own };
  return { ...users, findings: [...users.findings, ...groups.findings], items: users.items + groups.items, own };
}

export function cognitoCoverage(context: Context, search: Search): Coverage {
  const pool = new Pool(context);
  const roles = new RoleGroups(context, pool);
  let doubtful = new Set<string>();
  // `doctor` has no tenant, so it can go only by a group's name.
  const source = userSource(context, pool, (groups, isTenants) => {
    for (const group of groups) {
      const matters = search.ids.length === 0 ? roles.isNamedAsRole(group) : isTenants && roles.isDoubtful(group);
      if (matters && doubtful.size < MAX_DOUBTFUL) doubtful.add(group);
    }
  });
  const scans = {
    users: scanItems(source, context, search),
    groups: scanItems(groupSource(context, pool, source), context, search),
  };

  /** A group that one of the tenant's own linked values names is no other tenant's. */
  async function isOwn(group: string, signal: AbortSignal): Promise<boolean> {
    for (const { resource, on, read } of testsIn(context)) {
      const linked = on === GROUPS_FIELD && read(group)?.linked;
      if (linked && (await context.links.found(resource, 0).has([linked], signal)).size > 0) return true;
    }
    return false;
  }

  async function weigh(
    report: CoverageReport,
    [group, ...rest]: readonly string[],
    signal: AbortSignal,
  ): Promise<CoveragePage> {
    if (group === undefined) return { reads: 0, report };
    const findings = [
      ...report.findings,
      ...((await isOwn(group, signal)) ? [] : await roles.findingFor(group, signal)),
    ];
    return { reads: READS_TO_WEIGH, next: { stage: 'roles', report: { ...report, findings }, doubtful: rest } };
  }

  return {
    async page(saved, limit, signal) {
      const cursor = (saved as PoolCursor | undefined) ?? { stage: 'users', doubtful: [] };
      const { stage, from, report } = cursor;
      if (stage === 'roles') return weigh(report as CoverageReport, cursor.doubtful, signal);
      doubtful = new Set(cursor.doubtful);
      const page = await scans[stage].page(from, limit, signal);
      const known = { stage, report, doubtful: [...doubtful] };
      if ('next' in page) return { reads: page.reads, next: { ...known, from: page.next } };
      const ended = report
        ? { stage: 'roles', report: withGroups(report, page.report) }
        : { stage: 'groups', report: page.report };
      return { reads: page.reads, next: { ...known, ...ended } };
    },
    close: () => pool.close(),
  };
}
