import { expect, test } from 'vitest';
import { withSummable } from '../../cli/ledger/statements.js';
import { listOldLedgers } from '../../lib/settlement/reconciliation/old-ledgers.js';
import { sum } from '../settlement/reports/support.js';
import { RELEASED, upgraded } from './upgraded.js';

const WITH_LEDGERS = Object.keys(RELEASED).filter((name) => RELEASED[name].items.some(({ kind }) => kind === 'entry'));

test.each(WITH_LEDGERS)('reports add up on what the released version stored: %s', async (name) => {
  const { world, stored } = await upgraded(name);
  const scanKeys = async () => ({ keys: stored.items.map(({ pk, sk }) => ({ pk, sk })) });
  await world.time.run(listOldLedgers({ ...world.as('reconciliation'), scanKeys }));
  const amountsOf = (matches) => sum(stored.items.filter(matches).map(({ amount }) => amount));
  const isMoney = ({ kind }) => kind === 'entry' || kind === 'write-off';
  const paid = amountsOf(({ state }) => state === 'paid');

  const { totals } = (await world.call('GET', '/v1/balances')).body;
  expect(sum(totals.map(({ owed, due }) => BigInt(owed) - BigInt(due)))).toBe(amountsOf(isMoney) - paid);

  const statements = (await world.call('POST', '/v1/statements/export', {})).body.statements.map(withSummable);
  const isStated = ({ pk, sk, accountKey }) =>
    stored.items.some(
      (each) => each.pk === pk && each.accountKey === accountKey && each.lines?.from <= sk && sk <= each.lines.to,
    );
  expect(['earned', 'paid'].map((column) => sum(statements.map((each) => each[column])))).toEqual([
    amountsOf((line) => isMoney(line) && isStated(line)),
    paid,
  ]);
});
