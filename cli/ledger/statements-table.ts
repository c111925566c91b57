import { sumBy } from '../../lib/settlement/reports/amounts.js';
import { type Line, paragraphs, sparseTable, table } from '../output.js';
import { type EntryRow, type TenantStatement, withSummable } from './statements.js';

export const MINOR_UNITS = 'Amounts are in minor units.';

export function tenantLabel({ tenantId, generation = 1 }: Pick<TenantStatement, 'tenantId' | 'generation'>): string {
  return generation > 1 ? `${tenantId} (generation ${generation})` : tenantId;
}

export const briefTime = (text: string): string => text.replaceAll('.000Z', 'Z');

export function statementTable(statements: readonly TenantStatement[], withTenant: boolean): Line[] {
  const all = statements.map(withSummable);
  const rows = all.map((row) => [
    withTenant ? tenantLabel(row) : '',
    ...briefTime(row.period).split('/'),
    ...[row.account, row.currency, row.carryIn, row.net, row.payout, row.carryOut, row.earned, row.paid],
    ...[row.payoutState ?? '', row.providerReference ?? '', row.deletionJobId ? 'final' : ''],
  ]);
  const figures = ['carry in', 'net', 'payout', 'carry out', 'earned', 'paid'];
  const headings = ['tenant', 'from', 'until', 'account', 'currency', ...figures, 'state', 'reference', ''];
  const totals = sumBy(all, ['currency'], ['earned', 'writtenOff', 'paid', 'unpaid']).map(Object.values);
  const totalTable = totals.length > 0 ? table(['total', 'earned', 'of it written off', 'paid', 'unpaid'], totals) : [];
  return paragraphs(sparseTable(headings, rows), totalTable, [MINOR_UNITS]);
}

export function entryTable(entries: readonly EntryRow[], withTenant: boolean): Line[] {
  if (entries.length === 0) return ['Those statements have no entries: they only carry or pay a balance.'];
  const rows = entries.map((row) => [
    withTenant ? row.tenantId : '',
    briefTime(row.period.split('/')[1] ?? ''),
    ...[row.account, row.currency, briefTime(row.effectiveAt), row.kind, row.entryId ?? row.reverses ?? '', row.amount],
  ]);
  const headings = ['tenant', 'statement until', 'account', 'currency', 'effective', 'kind', 'id', 'amount'];
  return paragraphs(sparseTable(headings, rows), [MINOR_UNITS]);
}
