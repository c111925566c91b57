import type { AwsCredentialIdentityProvider } from '@smithy/types';
import { DAY } from '../../core/duration.js';
import { namingService } from '../../core/unreachable.js';
import type { Original } from '../kind.js';

/** Spread into an SDK client's configuration. */
export interface Site {
  readonly region: string;
  readonly credentials: AwsCredentialIdentityProvider;
  /** Where the resources that are inspected together keep their one listing of the site's vaults. */
  readonly listed?: { vaults?: Promise<string[]> };
}

export interface Backup {
  /** Its sort, such as `point-in-time recovery`. Never its own name, which could be a tenant's. */
  readonly what: string;
  /** The earliest time whose data it holds. */
  readonly oldestAt: number;
  readonly keptForMs?: number | 'unlimited';
  /** Its real retention cannot be seen, so only a `declared` exception covers it. */
  readonly isUnlisted?: true;
}

export interface Search {
  readonly original: Original;
  /** The original's own Region and account, or one that its backups are copied to. */
  readonly site: Site;
  readonly now: number;
  readonly abortSignal: AbortSignal;
}

/** Lists every backup of one kind, or rejects. */
export type Finder = (search: Search) => Promise<Backup[]>;

interface SdkClient {
  readonly config: { readonly serviceId: string; region(): Promise<string> };
  destroy(): void;
}

export async function using<Client extends SdkClient, Result>(
  client: Client,
  work: (client: Client) => Promise<Result>,
): Promise<Result> {
  const { serviceId, region } = client.config;
  const explain = namingService(serviceId === 'Backup' ? 'AWS Backup' : serviceId, await region());
  return work(client)
    .catch(explain)
    .finally(() => client.destroy());
}

export async function everyItem<Page, Item>(
  pages: AsyncIterable<Page>,
  itemsOf: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of pages) items.push(...(itemsOf(page) ?? []));
  return items;
}

/** A backup that is still being made has no time yet, and counts as made now. */
export function earliest(now: number, ...times: (Date | undefined)[]): number {
  return Math.min(now, ...times.map((time) => time?.getTime() ?? now));
}

/** In whole days, as retentions are set: AWS stamps the two ends some minutes apart. */
export function lifetimeMs(start: number, end: Date): number {
  return Math.round((end.getTime() - start) / DAY) * DAY;
}
