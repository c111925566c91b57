import { inParallel } from '../../core/in-parallel.js';
import type { Doubt, Suspicion } from '../coverage/coverage.js';
import { wordsOf } from '../coverage/names.js';
import { formatOf, isPlaceholder, linkIn, parseTemplate } from '../shared/template.js';
import { storeOf } from './kind.js';
import { type Context, type Pool, USERS_IN_FLIGHT, type User } from './pool.js';
import { GROUPS_FIELD, type PoolTest, testsIn } from './user-source.js';

// `group: "{tenant}"` reads a role such as `admins` as a tenant, and its members as shared, so they would stay. The
// eraser takes every such group for a tenant's, which deletes nobody else's user. This blocks the job where that may be wrong.

const ROLE = new RegExp(
  `^(?:super|sys|tenant|org)?(?:${'admin administrator analyst approver auditor author billing contributor developer editor employee everyone guest manager member moderator operator owner reader readonly reviewer role staff support user viewer writer'.replaceAll(' ', '|')})$`,
);
const SAMPLE = 20;

export class RoleGroups {
  private readonly context: Context;
  private readonly pool: Pool;
  private readonly tests: readonly PoolTest[];

  constructor(context: Context, pool: Pool) {
    this.context = context;
    this.pool = pool;
    this.tests = testsIn(context);
  }

  isNamedAsRole(group: string): boolean {
    return this.readingsOf(group).some(({ id }) => ROLE.test(wordsOf(id).at(-1) ?? '') && !/\d/.test(id));
  }

  /** Whether it reads as another tenant's, and could as well be a role. Text around the id, or a UUID, rules that out. */
  isDoubtful(group: string): boolean {
    const isBareText = ({ template }: PoolTest): boolean =>
      parseTemplate(template).every((part) => isPlaceholder(part) && formatOf(part, this.context.tenantIds) === 'text');
    const isWord = !/^[0-9a-f-]{32,}$/i.test(group);
    return this.isNamedAsRole(group) || (isWord && this.readingsOf(group).some(({ test }) => isBareText(test)));
  }

  /** Nothing in a pool tells a role from a tenant, unless an attribute names the group. So other stores are asked. */
  async findingFor(group: string, signal: AbortSignal): Promise<Suspicion[]> {
    const match = `${storeOf(this.context.config)}:${group}`;
    const line = `{ match: ${JSON.stringify(match)}, reason: A role that no tenant owns. }`;
    const why = `The group ${group} reads as another tenant's, so its members would count as shared, and stay. If it is a role, add this to noTenantData: ${line}. If it is a tenant's, attest that.`;
    const finding = { match, why, examples: [group] };
    // A folder called `users` does not make that role a tenant.
    if (this.isNamedAsRole(group)) return [finding];
    const sample = (await this.pool.members(group, undefined, signal))?.items.slice(0, SAMPLE);
    // A group that has just been deleted was a tenant's that has closed.
    if (!sample || sample.some((user) => this.isNamedByAttribute(user, group))) return [];
    const orUnaskable = await this.hasOwnMembers(group, sample, signal);
    const unless = this.readingsOf(group).map(
      ({ test: { resource, template }, id }): Doubt =>
        linkIn(template)
          ? { named: 'any', resource, way: 0, values: [id] }
          : { tenants: [id], elsewhere: true, orUnaskable },
    );
    return [{ ...finding, unless }];
  }

  /** A tenant's group has members of its own. A role's members are mostly in the groups of tenants too. */
  private async hasOwnMembers(group: string, sample: readonly User[], signal: AbortSignal): Promise<boolean> {
    const memberships = await inParallel(sample, USERS_IN_FLIGHT, async (user) => {
      const others = ((await this.pool.groupsOf(user, signal)) ?? []).filter((each) => each !== group);
      const isOf = (whose: string): boolean =>
        this.tests.some(({ on, read }) => {
          const texts =
            on === GROUPS_FIELD ? others.filter((each) => this.couldBeTenants(each)) : [user.attributes.get(on) ?? ''];
          return texts.some((text) => read(text)?.whose === whose);
        });
      return isOf('subject') ? 'tenants' : isOf('other') ? 'neighbours' : 'own';
    });
    const count = (whose: string): number => memberships.filter((each) => each === whose).length;
    return count('own') > 0 && count('own') >= count('neighbours');
  }

  private couldBeTenants(group: string): boolean {
    const { config, isDeclared } = this.context;
    const isKnown = isDeclared(`${storeOf(config)}:${group}`) || group.startsWith(`${config.userPool}_`);
    return !isKnown && !this.isNamedAsRole(group);
  }

  private isNamedByAttribute({ attributes }: User, group: string): boolean {
    const ids = this.readingsOf(group).map(({ id }) => id);
    return this.tests.some(({ on, read }) => read(attributes.get(on) ?? '')?.ids.some((id) => ids.includes(id)));
  }

  /** The id, or the link's value, that each locator reads in a group which is not the tenant's by its id. */
  private readingsOf(group: string): { readonly test: PoolTest; readonly id: string }[] {
    const readings = this.tests.filter(({ on }) => on === GROUPS_FIELD).map((test) => ({ test, ...test.read(group) }));
    if (readings.some(({ whose }) => whose === 'subject')) return [];
    return readings.flatMap(({ test, ids = [], linked }) =>
      [...ids, ...(linked ? [linked] : [])].map((id) => ({ test, id })),
    );
  }
}
