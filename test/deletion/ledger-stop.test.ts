import { expect, test } from 'vitest';
import { ledgerStop } from '../../lib/deletion/model/stops.js';

test('each amount in the reason for a debt says that it is in minor units', () => {
  const { detail } = ledgerStop({ reason: 'debt', balances: [{ currency: 'USD', debt: '700', credit: '60000' }] });
  expect(detail).toMatch(/700 USD[^.]*minor units.*60000 USD[^.]*minor units/);
});
