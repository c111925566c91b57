export type { CatalogInput, PolicyInput, SettlementInput } from '../lib/catalog/document.js';
export { CatalogError, type CatalogProblem } from '../lib/catalog/problems.js';
export type { PayoutRequest, PayoutResponse } from '../lib/settlement/payouts/provider.js';
export type { ResourceConfig } from '../lib/stores/kinds.js';
export { Closeout, type CloseoutProps } from './closeout.js';
export type { OffboardingOptions } from './internal/offboarding.js';
export type { Route } from './internal/routes.js';
export { LeaseTable, type LeaseTableProps } from './lease-table.js';
export { LeasedSchedule, type LeasedScheduleProps } from './leased-schedule.js';
export { markNoTenantData } from './no-tenant-data.js';
export type {
  BucketOptions,
  BucketsOptions,
  FunctionOptions,
  MysqlOptions,
  NamedOptions,
  OpenSearchOptions,
  PostgresOptions,
  RedisOptions,
  StacksOptions,
  TableOptions,
  TablesOptions,
  UserPoolOptions,
} from './stores/store-references.js';
