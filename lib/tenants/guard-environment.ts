/** The environment variables that `grantGuard` sets and `TenantGuard` reads. */
export const GUARD_ENV = {
  table: 'CLOSEOUT_GUARD_TABLE',
  referenceKey: 'CLOSEOUT_GUARD_KEY',
  freezeWaitMs: 'CLOSEOUT_GUARD_FREEZE_WAIT_MS',
  tenantIds: 'CLOSEOUT_GUARD_TENANT_IDS',
} as const;

/** Follows the rule for ids in `tenantIds` if the catalog folds them. */
export const ANY_CASE = ',any-case';
