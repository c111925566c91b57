import { ListBucketsCommand, S3Client } from '@aws-sdk/client-s3';
import type { AwsAccess } from '../store.js';
import { PAGE } from './bucket.js';

export interface OwnedBucket {
  readonly name: string;
  readonly region: string | undefined;
}

/** The buckets that the role's account owns, in every Region. */
export class Account {
  private readonly client: S3Client;

  constructor(aws: AwsAccess) {
    this.client = new S3Client({ ...aws });
  }

  async buckets(
    prefix: string | undefined,
    token: string | undefined,
    limit: number,
    abortSignal: AbortSignal,
  ): Promise<{ readonly items: OwnedBucket[]; readonly next?: string }> {
    const input = { Prefix: prefix, ContinuationToken: token, MaxBuckets: Math.min(limit, PAGE) };
    const { Buckets = [], ContinuationToken } = await this.client.send(new ListBucketsCommand(input), { abortSignal });
    return {
      items: Buckets.map(({ Name = '', BucketRegion }) => ({ name: Name, region: BucketRegion })),
      next: ContinuationToken || undefined,
    };
  }

  async find(name: string, signal: AbortSignal): Promise<OwnedBucket | undefined> {
    for (let token: string | undefined; ; ) {
      const { items, next } = await this.buckets(name, token, PAGE, signal);
      const found = items.find((bucket) => bucket.name === name);
      if (found || !next) return found;
      token = next;
    }
  }

  close(): void {
    this.client.destroy();
  }
}
