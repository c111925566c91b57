import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { type Command, InvalidArgumentError } from 'commander';
import { clientTimeouts } from '../../lib/core/aws-clients.js';
import { toFault } from '../../lib/core/classify.js';
import { Fault } from '../../lib/core/errors.js';
import type { Home } from '../../lib/core/iam.js';
import { idProblem } from '../../lib/core/tenant-id.js';
import { combined, type Draft, type DraftContext } from '../../lib/discovery/draft.js';
import { readBucket, readTable } from '../../lib/discovery/keys/aws-stores.js';
import { draftKeys } from '../../lib/discovery/keys/draft.js';
import { KnownIds } from '../../lib/discovery/keys/known-ids.js';
import { readCluster, readRedis, type Server } from '../../lib/discovery/keys/server-stores.js';
import type { KeyStore, Reach } from '../../lib/discovery/keys/store.js';
import { endpointOf } from '../../lib/stores/opensearch/endpoint.js';
import { urlField } from '../../lib/stores/redis/address.js';
import { isBucketName } from '../../lib/stores/s3/copies.js';
import { CliError, misuse } from '../errors.js';

export interface KeyFlags {
  readonly table?: readonly string[];
  readonly bucket?: readonly string[];
  readonly redis?: readonly string[];
  readonly opensearch?: readonly string[];
  readonly tenant?: readonly string[];
}

const FORMS = {
  redis: 'redis://HOST:PORT/DATABASE, or rediss:// for TLS',
  opensearch: 'https://HOST:PORT, with no path',
};

function repeated(
  problemOf?: (text: string) => string | false | undefined,
): (text: string, earlier?: string[]) => string[] {
  return (text, earlier = []) => {
    const problem = problemOf?.(text);
    if (problem) throw new InvalidArgumentError(`It ${problem}.`);
    return [...new Set([...earlier, text])];
  };
}

export function addKeyOptions(command: Command): Command {
  const table = repeated((name) => !/^[\w.-]{3,255}$/.test(name) && "must be a table's name, not its ARN");
  const bucket = repeated(
    (name) => (name.includes('{') || !isBucketName(name)) && "must be a bucket's name, without s3://",
  );
  return command
    .option('--table <name>', 'a DynamoDB table; repeatable', table)
    .option('--bucket <name>', 'an S3 bucket; repeatable', bucket)
    .option('--redis <url>', 'a Redis database, as redis://USER:PASSWORD@HOST:PORT/0; repeatable', repeated())
    .option('--opensearch <url>', 'an OpenSearch cluster, as https://USER:PASSWORD@HOST; repeatable', repeated())
    .option(
      '--tenant <id>',
      'the id of a tenant that has data in those; give two or more',
      repeated((id) => idProblem(id, 'text')),
    );
}

/** No message quotes the URL, which may hold a password anywhere if it is mistyped. */
function serverAt(kind: keyof typeof FORMS, text: string): Server {
  const wrong = misuse(
    `--${kind} must be a URL such as ${FORMS[kind]}, with any @, /, # or % in a password percent-encoded.`,
  );
  const parsed = URL.parse(text);
  if (!parsed?.hostname || parsed.search || parsed.hash) throw wrong;
  const url = `${parsed.protocol}//${parsed.host}${parsed.pathname.replace(/\/$/, '')}`;
  if (!(kind === 'redis' ? urlField.safeParse(url).success : /^https?:\/\/[^/]+$/.test(url))) throw wrong;
  if (!parsed.username && !parsed.password) return { url };
  if (kind === 'opensearch' && endpointOf({ url }).isExposed)
    throw misuse('--opensearch needs https:// to send a password.');
  try {
    const username = decodeURIComponent(parsed.username) || 'default';
    return { url, login: { username, password: decodeURIComponent(parsed.password) } };
  } catch {
    throw wrong;
  }
}

async function explained<Result>(what: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => {
    if (error instanceof TypeError) throw error;
    throw new CliError(
      `Could not read ${what}: ${(error instanceof Error && !(error instanceof Fault) && error.message) || toFault(error).message}`,
    );
  });
}

/** A cache or a cluster may be outside AWS, and need neither an account nor a Region. */
async function homeOf(needsAccount: boolean): Promise<Home> {
  const client = new STSClient(clientTimeouts());
  try {
    if (!needsAccount) return { partition: 'aws', account: '', region: await client.config.region().catch(() => '') };
    const { Arn = '', Account = '' } = await client.send(new GetCallerIdentityCommand({}));
    return { partition: Arn.split(':')[1] ?? 'aws', account: Account, region: await client.config.region() };
  } finally {
    client.destroy();
  }
}

/** The database's draft, if there is one, with that of the tables, buckets, caches and clusters that are named. */
export async function withKeyStores(
  flags: KeyFlags,
  database: Draft | undefined,
  context: DraftContext,
): Promise<Draft | undefined> {
  const { table = [], bucket = [], redis = [], opensearch = [], tenant: examples = [] } = flags;
  if ([table, bucket, redis, opensearch].flat().length === 0) return database;
  const caches = redis.map((text) => serverAt('redis', text));
  const clusters = opensearch.map((text) => serverAt('opensearch', text));
  if (examples.length === 0 && !context.existing && !database) {
    throw misuse('Name a tenant that has data, with --tenant ID. Two or three show more.');
  }
  const format = context.existing?.policy.tenantIds ?? database?.tenantIds ?? 'text';
  for (const id of examples) {
    const problem = idProblem(id, format);
    if (problem) throw misuse(`--tenant ${id} ${problem}, since tenantIds is ${format}.`);
  }

  const reach: Reach = {
    credentials: defaultProvider(),
    home: await explained('your AWS identity', homeOf(table.length + bucket.length > 0)),
    resources: context.existing?.resources ?? {},
    signal: new AbortController().signal,
  };
  const ids = new KnownIds(examples);
  const holdsId = (name: string): boolean => ids.in(name).some(({ id }) => !/^\d+$/.test(id));
  const stores: KeyStore[] = [];
  for (const name of table) stores.push(await explained(`the table ${name}`, readTable(name, reach)));
  for (const name of bucket) stores.push(await explained(`the bucket ${name}`, readBucket(name, reach)));
  for (const each of caches) stores.push(await explained(each.url, readRedis(each, reach)));
  for (const each of clusters) stores.push(...(await explained(each.url, readCluster(each, reach, holdsId))));

  const { answered, ...draft } = await draftKeys({ stores, examples, database }, context, reach);
  if (!database) return draft;
  return combined([{ ...database, open: database.open.filter(({ match }) => !answered.includes(match)) }, draft]);
}
