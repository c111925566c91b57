import { DynamoDBClient, type DynamoDBClientConfig, type TransactWriteItem } from '@aws-sdk/client-dynamodb';
import { KMSClient } from '@aws-sdk/client-kms';
import { clientTimeouts } from '../core/aws-clients.js';
import { toFault } from '../core/classify.js';
import { systemClock } from '../core/clock.js';
import { TENANT_ID_FORMATS, type TenantIdFormat } from '../core/tenant-id.js';
import { DynamoTable } from '../table/dynamo-table.js';
import { wireWrite } from '../table/expressions.js';
import { GuardCheck, type OpenTenant } from './guard-check.js';
import { ANY_CASE, GUARD_ENV } from './guard-environment.js';
import { KmsTenantNames } from './reference.js';

export { Fault, Refusal } from '../core/errors.js';
export { type OpenTenant, TenantClosedError } from './guard-check.js';

const REQUEST_TIMEOUT_MS = 2000;

export interface TenantGuardProps {
  /**
   * The variables that `grantGuard` gives a function, and that `guardEnvironment` holds for anything else.
   * @default process.env
   */
  readonly environment?: Readonly<Record<string, string | undefined>>;
  /** @default the SDK's usual ones */
  readonly credentials?: DynamoDBClientConfig['credentials'];
}

/** Keeps a product from writing for a tenant that is being closed. Make one for each process. */
export class TenantGuard {
  private readonly tableName: string;
  private readonly check: GuardCheck;

  constructor({ environment = process.env, credentials }: TenantGuardProps = {}) {
    const setting = (name: string, shape: RegExp): string => {
      const value = environment[name] ?? '';
      if (shape.test(value)) return value;
      throw new Error(`${name} is missing or malformed. Call grantGuard on this function, or pass guardEnvironment.`);
    };
    this.tableName = setting(GUARD_ENV.table, /./);
    const keyArn = setting(GUARD_ENV.referenceKey, /^arn:[\w-]+:kms:/);
    // Closeout's Region, which need not be the caller's.
    const config = { ...clientTimeouts(REQUEST_TIMEOUT_MS), region: keyArn.split(':')[3], credentials };
    const names = new KmsTenantNames(new KMSClient(config), keyArn);
    const tenantIds = setting(GUARD_ENV.tenantIds, new RegExp(`^(${TENANT_ID_FORMATS.join('|')})(${ANY_CASE})?$`));
    this.check = new GuardCheck({
      table: new DynamoTable(new DynamoDBClient(config), this.tableName),
      names: { refOf: (tenantId) => names.refOf(tenantId).catch((error) => Promise.reject(toFault(error))) },
      clock: systemClock,
      policy: {
        freezeWaitMs: Number(setting(GUARD_ENV.freezeWaitMs, /^\d+$/)),
        tenantIds: tenantIds.replace(ANY_CASE, '') as TenantIdFormat,
        foldsIds: tenantIds.endsWith(ANY_CASE),
      },
    });
  }

  /**
   * Resolves only if the tenant is open, and in `generation` if that is given. Otherwise it throws: a
   * `TenantClosedError`, a `Refusal` for a malformed id, or a `Fault` if it could not find out. An answer is reused
   * for a tenth of `freezeWait`, and five seconds at most.
   */
  assertOpen(tenantId: string, generation?: number): Promise<OpenTenant> {
    return this.check.assertOpen(tenantId, generation);
  }

  /** An item for your own `TransactWriteItems`, which then commits only while `assertOpen` would pass. */
  async condition(tenantId: string, generation?: number): Promise<TransactWriteItem> {
    return wireWrite(this.tableName, await this.check.condition(tenantId, generation));
  }
}
