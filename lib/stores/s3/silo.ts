import { toFault } from '../../core/classify.js';
import { conflictFinder, conflictMessage } from '../shared/ownership.js';
import { render } from '../shared/template.js';
import {
  type Cursor,
  type ErasePage,
  type Eraser,
  type Inspection,
  type Inspector,
  type StoreContext,
  Unverifiable,
} from '../store.js';
import { Account } from './account.js';
import type { Bucket } from './bucket.js';
import { type Copy, copiesOf, copyAt, isBucketName, isSilo, type S3Config } from './copies.js';
import { NOTHING } from './eraser.js';
import type { Position } from './position.js';

/** What the CDK and AWS's own services make in an account. */
const SYSTEM_BUCKET =
  /^(cdk-\w+-assets-\d{12}-|cdktoolkit-|cf-templates-|aws-(sam-cli|cloudtrail|athena|glue|logs|controltower)-|config-bucket-\d{12}|elasticbeanstalk-|codepipeline-|sagemaker-[a-z\d-]+-\d{12}$)/;

const DROP = 'drop';

/** A bucket that is all one tenant's. Its name holds the id, so messages quote only the template. */
class Silo {
  private readonly context: StoreContext<S3Config>;
  private readonly copy: Copy;
  private readonly name: string;
  private readonly copies: readonly Copy[];

  constructor(context: StoreContext<S3Config>) {
    this.context = context;
    this.copy = copyAt(context.config, context.place);
    this.name = render(this.copy.bucket, context.subject);
    this.copies = Object.values(context.peers).flatMap(copiesOf);
  }

  /** Gives `absent` in place of the work if the account has no such bucket. */
  async ifPresent<Result>(absent: Result, signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    // S3 would take some such names for an access point's alias, which leads to another bucket.
    if (!isBucketName(this.name)) return absent;
    this.requireTenants();
    try {
      return await work();
    } catch (error) {
      if (await this.meansAbsent(error, signal)) return absent;
      throw error;
    }
  }

  private requireTenants(): void {
    const { context, name, copies } = this;
    const refuse = (what: string): never => {
      const why = `For this tenant, ${this.copy.bucket} names a bucket that ${what}, so it is never erased as a tenant's. Put text in the name that only tenants' buckets have, or attest that the tenant has no bucket.`;
      throw new Unverifiable(why, context.name);
    };
    if (copies.some(({ bucket }) => bucket === name)) refuse('the catalog names elsewhere');
    if (context.isDeclared(`s3:${name}`) || context.isDeclared(`s3:${name}:`)) refuse('noTenantData declares');
    if (SYSTEM_BUCKET.test(name)) refuse('AWS or the CDK made');
    const shapes = copies.filter(isSilo).map(({ bucket }) => ({ template: bucket, match: 'exact' as const }));
    const template = conflictFinder(shapes, context)(name);
    if (!template) return;
    throw new Unverifiable(
      conflictMessage({ resource: context.name, count: 1, noun: 'bucket', template }),
      context.name,
    );
  }

  /** Names are global, so a denial or a redirect may come from a stranger's bucket. Only the account's own list tells. */
  private async meansAbsent(error: unknown, signal: AbortSignal): Promise<boolean> {
    const { message, errorClass } = toFault(error);
    if (message === 'NoSuchBucket') return true;
    if (errorClass !== 'access-denied' && !(error instanceof Unverifiable)) return false;
    const { aws, home, subject } = this.context;
    const account = new Account(aws);
    const owned = await account.find(this.name, signal).finally(() => account.close());
    if (!owned) return true;
    // Tenants' buckets may lie in several Regions, with a resource for each.
    const isThere = ({ bucket, region = home.region, roleArn }: Copy): boolean =>
      region === owned.region && roleArn === this.copy.roleArn && render(bucket, subject) === this.name;
    return owned.region !== aws.region && this.copies.filter(isSilo).some(isThere);
  }
}

/** A part ends with its own objects. */
function afterObjects(cursor: Cursor | undefined): Cursor | undefined {
  return (cursor as Position | undefined)?.isPart ? undefined : DROP;
}

/** Deletes the bucket once `objects` has emptied it. The bucket itself is not counted. */
export function siloEraser(context: StoreContext<S3Config>, bucket: Bucket, objects: Eraser): Eraser {
  const silo = new Silo(context);

  async function dropPage(signal: AbortSignal): Promise<ErasePage> {
    // Locked versions keep the bucket, and the inspector reports them.
    const { items } = await bucket.versions('', undefined, 1, signal);
    if (items.length > 0) return NOTHING;
    const erase: ErasePage['erase'] = async (signal) => {
      await bucket.drop(signal);
      return bucket.withDoubt({ deleted: 0, alreadyAbsent: 0 });
    };
    return { size: 1, erase };
  }

  return {
    list: (cursor, limit, signal) =>
      silo.ifPresent(NOTHING, signal, async () => {
        const page = await (cursor === DROP ? dropPage(signal) : objects.list(cursor, limit, signal));
        const gone = { deleted: 0, alreadyAbsent: cursor === DROP ? 0 : page.size };
        return {
          ...page,
          next: cursor === DROP ? undefined : (page.next ?? afterObjects(cursor)),
          erase: (signal) => silo.ifPresent(gone, signal, () => page.erase(signal)),
        };
      }),
    divide: (cursor, count, signal) =>
      silo.ifPresent(undefined, signal, async () => {
        const division = cursor === DROP ? undefined : await objects.divide?.(cursor, count, signal);
        return division && { ...division, rest: division.rest ?? afterObjects(cursor) };
      }),
    close: objects.close,
  };
}

/** Counts a bucket that is still there, and empty, as one item. */
export function siloInspector(context: StoreContext<S3Config>, objects: Inspector): Inspector {
  const silo = new Silo(context);
  return {
    inspect: (cursor, signal, resource) =>
      silo.ifPresent<Inspection>({ status: 'absent' }, signal, async () => {
        const seen = await objects.inspect(cursor, signal, resource);
        return seen.status === 'absent' ? { status: 'present', count: 1 } : seen;
      }),
    drift: (signal) => silo.ifPresent([], signal, () => objects.drift(signal)),
    close: objects.close,
  };
}
