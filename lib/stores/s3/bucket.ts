import {
  AbortMultipartUploadCommand,
  DeleteBucketCommand,
  DeleteObjectCommand,
  DeleteObjectsCommand,
  GetBucketReplicationCommand,
  GetBucketVersioningCommand,
  GetObjectLegalHoldCommand,
  GetObjectLockConfigurationCommand,
  GetObjectRetentionCommand,
  HeadObjectCommand,
  ListMultipartUploadsCommand,
  ListObjectVersionsCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { toFault } from '../../core/classify.js';
import { Fault } from '../../core/errors.js';
import type { Access, CommonConfig } from '../kind.js';
import { requirePermit } from '../shared/permit.js';
import { render } from '../shared/template.js';
import { watchUnanswered } from '../shared/unanswered.js';
import { type Erased, type StoreContext, Unverifiable } from '../store.js';

/** A key with the id of one of its versions, delete markers or uploads. It also marks a place in a listing. */
export type Entry = { readonly key: string; readonly id: string };

export type Version = Entry & {
  readonly isDeleteMarker: boolean;
  /** The newest of its key. */
  readonly isCurrent: boolean;
  readonly modifiedAt: number;
  readonly isEmpty?: boolean;
};

/** Deleting such a version could let the product read an older one of its key again. */
export function mayHideData({ isDeleteMarker, isCurrent }: Version): boolean {
  return isDeleteMarker || isCurrent;
}

export interface Listing<Item> {
  readonly items: Item[];
  readonly next?: Entry;
}

export interface Refused extends Entry {
  readonly code: string;
}

/** The most that one request lists or deletes. */
export const PAGE = 1000;

/** An SDK client has 50 sockets, and listings may need some of them meanwhile. */
export const REQUESTS_IN_FLIGHT = 32;

export function isAt({ key, id }: Entry, marker: Partial<Entry> | undefined): boolean {
  return key === marker?.key && id === marker.id;
}

/** The SDK leaves keys as S3 encoded them, with `+` for a space. */
function decodeKey(text: string | undefined, encoding: string | undefined): string {
  if (text === undefined) throw new Fault('unexpected', 'S3 left a key out of a listing.');
  return encoding === 'url' && /[%+]/.test(text) ? decodeURIComponent(text.replaceAll('+', ' ')) : text;
}

/** For the errors by which S3 says that something is not there. */
function unless(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(toFault(error).message)) throw error;
    return undefined;
  };
}

type Failure = { readonly $response?: { readonly headers?: Readonly<Record<string, string>> } };

/** The requests that the driver makes of one bucket. */
export class Bucket {
  readonly withDoubt: (erased: Erased) => Erased;
  private readonly client: S3Client;
  private readonly target: { readonly Bucket: string; readonly ExpectedBucketOwner: string };
  /** As the catalog writes it, because the real name may hold the tenant's id. */
  private readonly name: string;
  private locking: boolean | undefined;

  /** Backups are looked for in the catalog's Region and the role's account, so the bucket must really be there. */
  constructor({ aws, place, home, permit, subject }: StoreContext<CommonConfig>, access: Access, name: string) {
    const roleArn = access === 'erase' ? place.roleArn : place.verifyRoleArn;
    this.name = name;
    this.target = { Bucket: render(name, subject), ExpectedBucketOwner: roleArn?.split(':')[4] ?? home.account };
    // A name with dots cannot be part of the endpoint's host.
    this.client = new S3Client({ ...aws, forcePathStyle: this.target.Bucket.includes('.') });
    requirePermit(this.client.middlewareStack, permit);
    this.withDoubt = watchUnanswered(this.client.middlewareStack);
    this.client.middlewareStack.add(
      (next) => (args) =>
        next(args).catch((error: Failure) => {
          const region = error.$response?.headers?.['x-amz-bucket-region'] ?? aws.region;
          if (region === aws.region) throw error;
          throw new Unverifiable(`The bucket ${name} is in ${region}, not ${aws.region}. Give it region: ${region}.`);
        }),
      { step: 'initialize' },
    );
  }

  async versions(
    prefix: string,
    after: Partial<Entry> | undefined,
    limit: number,
    abortSignal: AbortSignal,
  ): Promise<Listing<Version>> {
    const command = new ListObjectVersionsCommand({
      ...this.target,
      Prefix: prefix,
      KeyMarker: after?.key,
      VersionIdMarker: after?.id,
      // Room for one more than the marker, so that paging advances even if the marker is listed again.
      MaxKeys: Math.min(Math.max(limit, 2), PAGE),
      EncodingType: 'url',
    });
    const reply = await this.client.send(command, { abortSignal }).catch((error) => this.explainDenial(error));
    const entry = (key?: string, id?: string): Entry => ({ key: decodeKey(key, reply.EncodingType), id: id || 'null' });
    // Not a spread of `entry`, which would give each version a hidden class of its own.
    const read = (listed: typeof reply.Versions, isDeleteMarker: boolean): Version[] =>
      (listed ?? []).map(({ Key, VersionId, IsLatest, LastModified, Size }) => ({
        key: decodeKey(Key, reply.EncodingType),
        id: VersionId || 'null',
        isDeleteMarker,
        isCurrent: IsLatest === true,
        modifiedAt: Number(LastModified),
        isEmpty: !Size,
      }));
    return {
      items: [...read(reply.Versions, false), ...read(reply.DeleteMarkers, true)].filter((item) => !isAt(item, after)),
      next: reply.IsTruncated ? entry(reply.NextKeyMarker, reply.NextVersionIdMarker) : undefined,
    };
  }

  /** The folders and keys just below `prefix`. A listing of versions also shows those that hold only old versions or markers. */
  async folders(
    prefix: string,
    after: string | undefined,
    abortSignal: AbortSignal,
  ): Promise<{ readonly folders: string[]; readonly keys: string[]; readonly next?: string }> {
    const input = { ...this.target, Prefix: prefix, Delimiter: '/', KeyMarker: after, EncodingType: 'url' } as const;
    const reply = await this.client
      .send(new ListObjectVersionsCommand(input), { abortSignal })
      .catch((error) => this.explainDenial(error));
    return {
      folders: (reply.CommonPrefixes ?? []).map(({ Prefix }) => decodeKey(Prefix, reply.EncodingType)),
      keys: (reply.Versions ?? reply.DeleteMarkers ?? []).map(({ Key }) => decodeKey(Key, reply.EncodingType)),
      next: reply.IsTruncated ? decodeKey(reply.NextKeyMarker, reply.EncodingType) : undefined,
    };
  }

  /**
   * The keys of `listed` that have data under their current version. `cut` are the keys that the listing's ends may
   * have split, which are asked about afresh.
   */
  async keysWithOlderData(
    listed: readonly Version[],
    cut: readonly (Pick<Entry, 'key'> | undefined)[],
    signal: AbortSignal,
  ): Promise<Set<string>> {
    const keys = new Set(listed.filter((version) => !mayHideData(version)).map(({ key }) => key));
    for (const key of new Set(listed.filter(mayHideData).map(({ key }) => key))) {
      const isCut = cut.some((end) => end?.key === key);
      if (isCut && !keys.has(key) && (await this.hasOlderData(key, signal))) keys.add(key);
    }
    return keys;
  }

  async uploads(
    prefix: string,
    after: Entry | undefined,
    limit: number,
    abortSignal: AbortSignal,
  ): Promise<Listing<Entry>> {
    const command = new ListMultipartUploadsCommand({
      ...this.target,
      Prefix: prefix,
      KeyMarker: after?.key,
      UploadIdMarker: after?.id,
      MaxUploads: Math.min(limit, PAGE),
      EncodingType: 'url',
    });
    const reply = await this.client.send(command, { abortSignal }).catch((error) => this.explainDenial(error));
    const entry = (key?: string, id = ''): Entry => ({ key: decodeKey(key, reply.EncodingType), id });
    return {
      items: (reply.Uploads ?? []).map(({ Key, UploadId }) => entry(Key, UploadId)),
      next: reply.IsTruncated ? entry(reply.NextKeyMarker, reply.NextUploadIdMarker) : undefined,
    };
  }

  /** False if the upload had already ended. */
  async abort({ key, id }: Entry, abortSignal: AbortSignal): Promise<boolean> {
    const command = new AbortMultipartUploadCommand({ ...this.target, Key: key, UploadId: id });
    return Boolean(await this.client.send(command, { abortSignal }).catch(unless('NoSuchUpload')));
  }

  /** S3 answers 200 even when it refuses some of them. */
  async deleteBatch(versions: readonly Entry[], abortSignal: AbortSignal): Promise<Refused[]> {
    const Objects = versions.map(({ key, id }) => ({ Key: key, VersionId: id }));
    const command = new DeleteObjectsCommand({ ...this.target, Delete: { Objects, Quiet: true } });
    const { Errors = [] } = await this.client.send(command, { abortSignal });
    return Errors.map(({ Key = '', VersionId = 'null', Code = 'UnknownError' }) => ({
      key: Key,
      id: VersionId,
      code: Code,
    }));
  }

  async deleteOne(version: Entry, abortSignal: AbortSignal): Promise<Refused[]> {
    const command = new DeleteObjectCommand(this.address(version));
    const reply = await this.client.send(command, { abortSignal }).catch(unless('AccessDenied'));
    return reply ? [] : [{ ...version, code: 'AccessDenied' }];
  }

  /** Puts a delete marker over the key's versions. */
  async hide({ key }: Entry, abortSignal: AbortSignal): Promise<void> {
    await this.client.send(new DeleteObjectCommand({ ...this.target, Key: key }), { abortSignal });
  }

  /** Leaves a bucket that has been written to again. */
  async drop(abortSignal: AbortSignal): Promise<void> {
    await this.client.send(new DeleteBucketCommand(this.target), { abortSignal }).catch((error) => {
      if (toFault(error).message !== 'AccessDenied') return unless('BucketNotEmpty')(error);
      throw new Unverifiable(
        `S3 denied the delete of the tenant's bucket, ${this.name}, which is now empty. Remove the policy that protects it, then resume.`,
      );
    });
  }

  async usesObjectLock(abortSignal: AbortSignal): Promise<boolean> {
    if (this.locking === undefined) {
      const reply = await this.client
        .send(new GetObjectLockConfigurationCommand(this.target), { abortSignal })
        .catch(unless('ObjectLockConfigurationNotFoundError'));
      this.locking = reply?.ObjectLockConfiguration?.ObjectLockEnabled === 'Enabled';
    }
    return this.locking;
  }

  /**
   * When the version's lock ends: Infinity under a hold, and 0 if it has none. HeadObject would take one request,
   * but it needs the right to read the object, and it hides a lock that the caller may not see.
   */
  async lockedUntil(version: Entry, abortSignal: AbortSignal): Promise<number> {
    const none = unless('NoSuchObjectLockConfiguration', 'NoSuchVersion', 'NoSuchKey', 'MethodNotAllowed');
    const address = this.address(version);
    const hold = await this.client.send(new GetObjectLegalHoldCommand(address), { abortSignal }).catch(none);
    if (hold?.LegalHold?.Status === 'ON') return Number.POSITIVE_INFINITY;
    const reply = await this.client.send(new GetObjectRetentionCommand(address), { abortSignal }).catch(none);
    if (reply?.Retention?.EventHold === 'ON') return Number.POSITIVE_INFINITY;
    return reply?.Retention?.RetainUntilDate?.getTime() ?? 0;
  }

  async awaitsReplication(version: Entry, abortSignal: AbortSignal): Promise<boolean> {
    const reply = await this.client
      .send(new HeadObjectCommand(this.address(version)), { abortSignal })
      .catch((error) => {
        // Gone, or encrypted with a key that only the customer has (400). The replica's own check covers both.
        if (!['not-found', 'refused'].includes(toFault(error).errorClass)) throw error;
      });
    return reply?.ReplicationStatus === 'PENDING';
  }

  async needsMfaToDelete(abortSignal: AbortSignal): Promise<boolean> {
    const reply = await this.client.send(new GetBucketVersioningCommand(this.target), { abortSignal });
    return reply.MFADelete === 'Enabled';
  }

  /** Disabled rules too: what they once copied is still there. */
  async replicationRules(abortSignal: AbortSignal): Promise<{ prefix: string; destination: string }[]> {
    const reply = await this.client
      .send(new GetBucketReplicationCommand(this.target), { abortSignal })
      .catch(unless('ReplicationConfigurationNotFoundError'));
    return (reply?.ReplicationConfiguration?.Rules ?? []).map(({ Filter, Prefix, Destination }) => ({
      prefix: Filter?.And?.Prefix ?? Filter?.Prefix ?? Prefix ?? '',
      destination: Destination?.Bucket?.split(':').at(-1) ?? '',
    }));
  }

  close(): void {
    this.client.destroy();
  }

  /** S3 answers a wrong owner with a plain AccessDenied. */
  private explainDenial(error: unknown): never {
    if (toFault(error).message !== 'AccessDenied') throw error;
    const { ExpectedBucketOwner } = this.target;
    throw new Fault(
      'access-denied',
      `S3 denied a listing of ${this.name}. Check its policy. If account ${ExpectedBucketOwner} does not own it, give it a roleArn and a verifyRoleArn in the account that does.`,
    );
  }

  /** A key is listed before the longer ones that begin with it. */
  private async hasOlderData(key: string, signal: AbortSignal): Promise<boolean> {
    for (let after: Entry | undefined; ; ) {
      const { items, next } = await this.versions(key, after, PAGE, signal);
      if (items.some((item) => item.key === key && !mayHideData(item))) return true;
      if (next?.key !== key) return false;
      after = next;
    }
  }

  private address({ key, id }: Entry): { Bucket: string; Key: string; VersionId: string } {
    return { ...this.target, Key: key, VersionId: id };
  }
}
