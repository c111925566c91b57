import type { Claimed } from '../shared/claims.js';
import { canConflict, itemConflictFinder } from '../shared/ownership.js';
import { parseTemplate } from '../shared/template.js';
import { partitionTest, sortTest } from './config.js';
import { shareASpace } from './problems.js';
import type { Context } from './tables.js';
import type { WireItem } from './values.js';
import type { TableWay } from './ways.js';

const isByKey = ({ config }: TableWay): boolean => !config.attribute;

/** `{tenant}` as a sort key, or as the start of any key, reads a plain word such as `PROFILE` as a tenant. */
function showsOwner(way: TableWay, { tenantIds }: Context): boolean {
  const startsWithId = parseTemplate(way.template)[0]?.type === 'tenant' && tenantIds === 'text';
  return !canConflict(way) && (!startsWithId || (way.match === 'exact' && partitionTest(way.config) !== undefined));
}

/**
 * An item can have one tenant in its partition key and another in its sort key. The catalog's proof cannot rule that
 * out for locators that test different keys, so such an item is left, and blocks the job.
 */
export class Disputes {
  /** Those that the rivals test. */
  readonly attributes: readonly string[];
  private readonly resource: string;
  private readonly rivals: readonly { resource: string; find: (item: WireItem) => string | undefined }[];

  constructor(way: TableWay, others: readonly TableWay[], context: Context) {
    const rivals = others.filter(
      (other) =>
        [way, other].every(isByKey) &&
        [way, other].some(({ config }) => sortTest(config)) &&
        !shareASpace(way.config, other.config) &&
        showsOwner(other, context),
    );
    this.resource = way.resource;
    this.attributes = rivals.flatMap(({ attributes }) => attributes);
    this.rivals = rivals.map((rival) => ({ resource: rival.resource, find: itemConflictFinder([rival], context) }));
  }

  without(claimed: Claimed<WireItem>): Claimed<WireItem> {
    const rival = this.rivals.find(({ find }) => claimed.own.some(find));
    if (!rival) return claimed;
    const own = claimed.own.filter((item) => !this.rivals.some(({ find }) => find(item)));
    const conflict = `${this.resource} finds at least ${claimed.own.length - own.length} of the items whose keys ${rival.resource} gives to a different tenant. Closeout never erases those. Give the sortKey a partitionKey or a partitionKeyPrefix that says whose they are, or delete them yourself, then resume.`;
    return { own, conflict: claimed.conflict ?? conflict };
  }
}
