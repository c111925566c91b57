import {
  BackupClient,
  paginateListBackupVaults,
  paginateListRecoveryPointsByBackupVault,
  type RecoveryPointByBackupVault,
} from '@aws-sdk/client-backup';
import { DAY } from '../../core/duration.js';
import { inParallel } from '../../core/in-parallel.js';
import { withStoreNames } from '../../core/store-names.js';
import { arnOf } from '../kind.js';
import { type Backup, earliest, everyItem, type Finder, lifetimeMs, using } from './finder.js';

const VAULTS_AT_ONCE = 4;
const MAX_CONTINUOUS_DAYS = 35;

/** Every status counts: a recovery point that is EXPIRED is one that AWS Backup could not delete. */
function backupOf(point: RecoveryPointByBackupVault, vault: string, now: number): Backup {
  const createdAt = earliest(now, point.CreationDate);
  if (point.RecoveryPointArn?.includes(':recovery-point:continuous:')) {
    // Its window slides for as long as it runs. Once it has stopped, nothing shows that old data leaves it.
    const days = point.Lifecycle?.DeleteAfterDays ?? 0;
    const keptForMs = (days > 0 ? days : MAX_CONTINUOUS_DAYS) * DAY;
    const stopped = point.Status === 'STOPPED' || point.Status === 'EXPIRED';
    return {
      what: withStoreNames(`a continuous backup (vault ${vault})`),
      oldestAt: (stopped ? createdAt : now) - keptForMs,
      keptForMs,
    };
  }
  const deleteAt = point.CalculatedLifecycle?.DeleteAt;
  const keptForMs = deleteAt ? lifetimeMs(createdAt, deleteAt) : 'unlimited';
  return { what: withStoreNames(`a recovery point (vault ${vault})`), oldestAt: createdAt, keptForMs };
}

/** By vault, because the listing by resource gives no expiry. */
export const findRecoveryPoints: Finder = ({ original, site, now, abortSignal }) =>
  using(new BackupClient({ ...site }), async (client) => {
    const { listed = {} } = site;
    const list = (): Promise<string[]> =>
      everyItem(paginateListBackupVaults({ client }, {}, { abortSignal }), (page) =>
        page.BackupVaultList?.flatMap(({ BackupVaultName }) => BackupVaultName ?? []),
      );
    // Another resource's listing may have failed for a reason of its own.
    listed.vaults = listed.vaults?.catch(list) ?? list();
    const vaults = await listed.vaults;
    const found = await inParallel(vaults, VAULTS_AT_ONCE, (vault) => {
      const input = { BackupVaultName: vault, ByResourceArn: arnOf(original) };
      return everyItem(paginateListRecoveryPointsByBackupVault({ client }, input, { abortSignal }), (page) =>
        page.RecoveryPoints?.map((point) => backupOf(point, vault, now)),
      );
    });
    return found.flat();
  });
