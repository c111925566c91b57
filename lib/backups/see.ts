import { isIP } from 'node:net';
import { toFault } from '../core/classify.js';
import { durationMs } from '../core/duration.js';
import { Fault } from '../core/errors.js';
import type { Home } from '../core/iam.js';
import type { Runtime } from '../core/runtime.js';
import { type Copy, DECLARED, type ExceptionConfig, type Sighting } from './exception.js';
import { findRecoveryPoints } from './finders/aws-backup.js';
import { findDynamoDbBackups } from './finders/dynamodb-backups.js';
import { findDynamoDbStreams } from './finders/dynamodb-streams.js';
import type { Backup, Finder, Site } from './finders/finder.js';
import { liveDatabases } from './finders/rds-databases.js';
import { findRdsSnapshots } from './finders/rds-snapshots.js';
import { canExist, type Original, type Unlisted } from './kind.js';
import { EXCEPTION_KINDS, type ListedKind } from './kinds.js';

/** All that is needed to look for the backups of one place of one resource. */
export interface BackupContext extends Pick<Runtime, 'clock'> {
  /** The kinds of backup that the place can have. */
  readonly kinds: readonly string[];
  /** The place's Region and account. */
  readonly at: Home;
  /** Those that cover the resource, by name. */
  readonly exceptions: Readonly<Record<string, ExceptionConfig>>;
  readonly unlisted?: Unlisted;
  /** The hosts that the catalog says are not on RDS. */
  readonly selfHosted: readonly string[];
  /** The table or the bucket that the data is in, or the host of its database. */
  location(signal: AbortSignal): Promise<Original | { readonly host: string }>;
  site(where: Copy): Site;
  /** Makes the next attempt open new sessions. */
  discardSessions(): void;
}

const FINDERS: Readonly<Record<ListedKind, Finder>> = {
  'dynamodb-backups': findDynamoDbBackups,
  'dynamodb-streams': findDynamoDbStreams,
  'aws-backup': findRecoveryPoints,
  'rds-snapshots': findRdsSnapshots,
};

/** The host of a proxy or of a custom endpoint does not name its database. */
export function databaseAt(host: string, at: Home): Original | undefined {
  const endpoint = /^([a-z0-9-]+)\.(cluster-(?:ro-)?)?[a-z0-9]+\.([a-z0-9-]+)\.rds\.amazonaws\.com\.?$/;
  const [, name, cluster, region] = endpoint.exec(host.toLowerCase()) ?? [];
  return name && region ? { ...at, type: cluster ? 'cluster' : 'instance', name, region } : undefined;
}

/** Any other name might be an alias of an RDS endpoint, whose own address changes too often to be written down. */
function isSelfHosted(host: string, declared: readonly string[]): boolean {
  const name = host.toLowerCase();
  if (isIP(name) || name === 'localhost') return true;
  return !/\.rds\.(.+\.)?amazonaws\.com/.test(name) && declared.some((each) => each.toLowerCase() === name);
}

function namedIn(exception: ExceptionConfig | undefined, at: Home): Original[] {
  const name = exception?.cluster ?? exception?.instance;
  return name ? [{ ...at, type: exception?.cluster ? 'cluster' : 'instance', name: name.toLowerCase() }] : [];
}

function longest(a: Backup['keptForMs'], b: Backup['keptForMs']): Backup['keptForMs'] {
  if (a === 'unlimited' || b === 'unlimited') return 'unlimited';
  return a === undefined || b === undefined ? (a ?? b) : Math.max(a, b);
}

/** The worst of each sort, so that the evidence does not grow with the number of backups. */
function summarise(backups: readonly Backup[]): Backup[] {
  const sorts = new Map<string, Backup>();
  for (const backup of backups) {
    const { what, oldestAt, keptForMs } = sorts.get(backup.what) ?? backup;
    sorts.set(what, {
      ...backup,
      oldestAt: Math.min(oldestAt, backup.oldestAt),
      keptForMs: longest(keptForMs, backup.keptForMs),
    });
  }
  return [...sorts.values()];
}

/** Those beside the original, and in each Region or account that they are copied to. */
async function backupsOf(
  context: BackupContext,
  finder: Finder,
  original: Original,
  copies: readonly Copy[],
  abortSignal: AbortSignal,
): Promise<Backup[]> {
  const backups: Backup[] = [];
  for (const copy of [{}, ...copies]) {
    const site = context.site({ region: original.region, ...copy });
    const account = copy.verifyRoleArn ? ` of account ${copy.verifyRoleArn.split(':')[4]}` : '';
    const whose = `of the ${original.type} ${original.template ?? original.name} in ${site.region}${account}`;
    for (const backup of await finder({ original, site, now: context.clock.now(), abortSignal })) {
      backups.push({ ...backup, what: `${backup.what} ${whose}` });
    }
  }
  return backups;
}

async function find(
  context: BackupContext,
  kind: ListedKind,
  exception: ExceptionConfig | undefined,
  abortSignal: AbortSignal,
): Promise<Backup[]> {
  const { at } = context;
  const location = await context.location(abortSignal);
  if ('name' in location && !canExist(location)) return [];
  const shown = 'host' in location ? databaseAt(location.host, at) : location;
  const own = [
    ...(shown ? [shown] : []),
    ...namedIn(exception, at).filter(({ type, name }) => type !== shown?.type || name !== shown.name),
  ];
  // A database that one exception names may have backups of the other kind too.
  const originals = own.length > 0 ? own : Object.values(context.exceptions).flatMap((each) => namedIn(each, at));
  if (originals.length === 0 && 'host' in location) {
    const unknown = `the host ${location.host} does not name an RDS database`;
    if (exception) throw new Fault('refused', `${unknown}, so the exception needs instance or cluster`);
    if (isSelfHosted(location.host, context.selfHosted)) return [];
    throw new Fault(
      'refused',
      `${unknown}. If it leads to one, add an exception of kind rds-snapshots with instance or cluster. If not, add the host to policy.selfHosted`,
    );
  }

  const backups: Backup[] = [];
  for (const named of originals) {
    const { type, region } = named;
    const isDatabase = type === 'instance' || type === 'cluster';
    const live = isDatabase ? await liveDatabases(named, (region) => context.site({ region }), abortSignal) : [named];
    const before = backups.length;
    for (const original of live.length > 0 ? live : [named]) {
      backups.push(...(await backupsOf(context, FINDERS[kind], original, exception?.copies ?? [], abortSignal)));
    }
    // A misspelt name, or the wrong account, would look like a database with no backups.
    if (live.length === 0 && backups.length === before && own.includes(named)) {
      throw new Fault('not-found', `account ${at.account} has no RDS ${type} ${named.name} in ${region}`);
    }
  }
  return summarise(backups);
}

function longestDeclared({ exceptions }: BackupContext): string | undefined {
  const [[name] = []] = Object.entries(exceptions)
    .filter(([, { kind }]) => kind === DECLARED)
    .sort(([, a], [, b]) => durationMs(b.retention) - durationMs(a.retention));
  return name;
}

async function seeKind(context: BackupContext, kind: ListedKind, signal: AbortSignal): Promise<Sighting[]> {
  const [exception, config] = Object.entries(context.exceptions).find(([, each]) => each.kind === kind) ?? [];
  try {
    const backups = await find(context, kind, config, signal);
    const declared = longestDeclared(context);
    const covering = exception ?? (EXCEPTION_KINDS[kind].orDeclared && declared);
    const sightings = backups.map(({ isUnlisted, ...backup }) =>
      isUnlisted ? { kind: DECLARED, exception: declared, ...backup } : { kind, exception: covering, ...backup },
    );
    const hasNone = exception && backups.every(({ isUnlisted }) => isUnlisted);
    return hasNone ? [{ kind, exception, what: 'no backup' }, ...sightings] : sightings;
  } catch (error) {
    const fault = toFault(error);
    if (fault.errorClass === 'credentials-expired') context.discardSessions();
    if (fault.retryable) throw fault;
    const fix = fault.errorClass === 'access-denied' ? " Let the verifier's role list them." : '';
    return [{ kind, exception, unverifiable: `Could not look for backups of kind ${kind}: ${fault.message}.${fix}` }];
  }
}

/** Nothing dates these, so the exception is compared only with how long the service keeps them. */
function seeUnlisted(context: BackupContext): Sighting[] {
  return context.unlisted ? [{ kind: DECLARED, exception: longestDeclared(context), ...context.unlisted }] : [];
}

/** What exists of every kind of backup that the place can have, whether or not an exception covers it. */
export async function seeBackups(context: BackupContext, signal: AbortSignal): Promise<Sighting[]> {
  const sightings = seeUnlisted(context);
  for (const kind of Object.keys(FINDERS) as ListedKind[]) {
    if (context.kinds.includes(kind)) sightings.push(...(await seeKind(context, kind, signal)));
  }
  return sightings;
}
