import type { StatementReply } from '../../lib/api/routes/statements.js';
import { type CsvColumns, csvLines } from '../csv.js';
import { type EntryRow, type Summable, type TenantStatement, withSummable } from './statements.js';

const COLUMNS: CsvColumns<StatementReply & Summable> = {
  account: 'text',
  currency: 'text',
  period: 'text',
  carryIn: 'number',
  net: 'number',
  payout: 'number',
  carryOut: 'number',
  payoutId: 'text',
  deletionJobId: 'text',
  payoutState: 'text',
  earned: 'number',
  paid: 'number',
  unpaid: 'number',
  writtenOff: 'number',
  providerReference: 'text',
};

const ENTRY_COLUMNS: CsvColumns<EntryRow> = {
  tenantId: 'text',
  account: 'text',
  currency: 'text',
  period: 'text',
  payoutId: 'text',
  kind: 'text',
  entryId: 'text',
  effectiveAt: 'text',
  amount: 'number',
  reverses: 'text',
};

export function statementsCsv(statements: readonly StatementReply[]): string[] {
  return csvLines(COLUMNS, statements.map(withSummable));
}

export function tenantStatementsCsv(statements: readonly TenantStatement[]): string[] {
  return csvLines({ tenantId: 'text', generation: 'number', ...COLUMNS }, statements.map(withSummable));
}

export function entriesCsv(entries: readonly EntryRow[]): string[] {
  return csvLines(ENTRY_COLUMNS, entries);
}
