import type { StatementReply } from '../../lib/api/routes/ledger.js';
import { type CsvColumns, csvLines } from '../csv.js';
import { type StatementRow, withEarnings } from './statements.js';

const COLUMNS: CsvColumns<StatementRow> = {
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
};

export function statementsCsv(statements: readonly StatementReply[]): string[] {
  return csvLines(COLUMNS, withEarnings(statements));
}
