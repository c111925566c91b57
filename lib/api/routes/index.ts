import { balanceRoutes } from './balances.js';
import { deletionRoutes } from './deletions.js';
import { evidenceRoutes } from './evidence.js';
import { jobControlRoutes } from './job-controls.js';
import { leaseRoutes } from './leases.js';
import { ledgerRoutes } from './ledger.js';
import { pauseRoutes } from './pause.js';
import { payoutRoutes } from './payouts.js';
import { planRoutes } from './plans.js';
import { reconciliationRoutes } from './reconciliations.js';
import { searchRoutes } from './search.js';
import { statementRoutes } from './statements.js';
import { tenantRoutes } from './tenants.js';
import { writeOffRoutes } from './write-off.js';

/** Every route. The router, the OpenAPI document, the construct's grants and the CLI's types all come from this list. */
export const API_ROUTES = [
  ...deletionRoutes,
  ...jobControlRoutes,
  ...evidenceRoutes,
  ...planRoutes,
  ...tenantRoutes,
  ...searchRoutes,
  ...pauseRoutes,
  ...ledgerRoutes,
  ...statementRoutes,
  ...balanceRoutes,
  ...payoutRoutes,
  ...writeOffRoutes,
  ...leaseRoutes,
  ...reconciliationRoutes,
];
