import { DynamoDBClient, PutItemCommand, ScanCommand } from '@aws-sdk/client-dynamodb';
import {
  DeleteObjectsCommand,
  ListObjectVersionsCommand,
  type ListObjectVersionsCommandOutput,
  type ObjectIdentifier,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { clientTimeouts } from '../../lib/core/aws-clients.js';
import { inBatches } from '../../lib/core/batches.js';
import { inParallel } from '../../lib/core/in-parallel.js';
import { PAGE, REQUESTS_IN_FLIGHT } from '../../lib/stores/s3/bucket.js';
import { LAST_CHARACTER } from '../../lib/stores/s3/key-order.js';
import type { SmokeStack, SmokeTarget } from './stack.js';

const folderOf = (tenant: string): string => `tenants/${tenant}/`;
const keysOf = (tenant: string): string[] => [`TENANT#${tenant}`, `LINE#${tenant}#1`];

/** The table and the bucket of the test's own stack. The table holds less than one page. */
export class SmokeStores {
  private readonly dynamodb: DynamoDBClient;
  private readonly s3: S3Client;
  private readonly stack: SmokeStack;

  constructor(stack: SmokeStack, { emulator }: SmokeTarget) {
    const config = { ...clientTimeouts(30_000), endpoint: emulator };
    this.dynamodb = new DynamoDBClient(config);
    this.s3 = new S3Client(config);
    this.stack = stack;
  }

  /** Three items in each of two partitions, and three versions of one object. */
  async seed(tenant: string): Promise<void> {
    const { table: TableName, bucket: Bucket } = this.stack;
    for (const name of ['a', 'b', 'c']) {
      for (const key of keysOf(tenant)) {
        await this.dynamodb.send(new PutItemCommand({ TableName, Item: { pk: { S: key }, sk: { S: name } } }));
      }
      await this.s3.send(new PutObjectCommand({ Bucket, Key: `${folderOf(tenant)}file`, Body: name }));
    }
  }

  /** More than one listing's worth in a folder, which makes the eraser list what follows it from U+10FFFF. */
  async seedFolder(tenant: string, abortSignal: AbortSignal): Promise<void> {
    const keys = Array.from({ length: PAGE + 10 }, (_, position) => `${folderOf(tenant)}archive/${position}`);
    await inParallel(keys, REQUESTS_IN_FLIGHT, (Key) =>
      this.s3.send(new PutObjectCommand({ Bucket: this.stack.bucket, Key, Body: '' }), { abortSignal }),
    );
  }

  /** Whether such a listing starts at the key after the folder. If not, erasing only takes more rounds, and hides it. */
  async listsPastFolder(tenant: string): Promise<boolean> {
    const Prefix = folderOf(tenant);
    const KeyMarker = `${Prefix}archive/${LAST_CHARACTER}`;
    const list = new ListObjectVersionsCommand({ Bucket: this.stack.bucket, Prefix, KeyMarker, EncodingType: 'url' });
    const { Versions = [] } = await this.s3.send(list);
    return Versions[0]?.Key?.endsWith('file') === true;
  }

  async read(tenant: string): Promise<string[]> {
    const scan = new ScanCommand({ TableName: this.stack.table, ConsistentRead: true });
    const { Items = [] } = await this.dynamodb.send(scan);
    const versions = (await this.versions()).filter(({ Key }) => Key?.startsWith(folderOf(tenant)));
    return [
      ...Items.filter(({ pk }) => keysOf(tenant).includes(pk?.S ?? '')).map(({ pk, sk }) => `item ${pk?.S} ${sk?.S}`),
      ...versions.map(({ VersionId }) => `version ${VersionId}`),
    ].sort();
  }

  /** CloudFormation deletes only an empty bucket. */
  async emptyBucket(): Promise<void> {
    for (const Objects of inBatches(await this.versions(), PAGE)) {
      await this.s3.send(new DeleteObjectsCommand({ Bucket: this.stack.bucket, Delete: { Objects } }));
    }
  }

  private async versions(): Promise<ObjectIdentifier[]> {
    const found: ObjectIdentifier[] = [];
    let page: ListObjectVersionsCommandOutput | undefined;
    do {
      const after = { KeyMarker: page?.NextKeyMarker, VersionIdMarker: page?.NextVersionIdMarker };
      page = await this.s3.send(new ListObjectVersionsCommand({ Bucket: this.stack.bucket, ...after }));
      const { Versions = [], DeleteMarkers = [] } = page;
      found.push(...[...Versions, ...DeleteMarkers].map(({ Key, VersionId }) => ({ Key, VersionId })));
    } while (page.IsTruncated);
    return found;
  }
}
