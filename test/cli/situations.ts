// Jobs in the states that mislead most easily. Each takes a served or seeded world, and returns the job's id.
import { DAY, SECOND } from '../../lib/core/duration.js';
import { bucket } from '../support/world.js';

export const THREE_STORES = { files: bucket('files'), orders: bucket('orders'), notes: bucket('notes') };
export const SETTLEMENT = { period: '1d', retention: '7y' };

export function book(world, amount, fields = {}) {
  const entry = { entryId: `entry${amount}`, tenantId: 'acme', account: 'main', currency: 'USD', amount, ...fields };
  return world.call('POST', '/v1/ledger/entries', {
    entries: [{ ...entry, effectiveAt: new Date(world.now).toISOString() }],
  });
}

export async function comeBack({ world, stores }) {
  for (const target of ['files', 'orders']) stores.put(target, 'acme/1');
  await world.pass(DAY, DAY);
}

export async function cameBack(served) {
  const { deletionJobId } = await served.world.close('acme', { reference: 'SUPPORT-4821' });
  await comeBack(served);
  return deletionJobId;
}

export async function replayUnderPause({ world, stores }) {
  const { deletionJobId } = await world.close('acme');
  stores.put('files', 'acme/1');
  await world.call('POST', '/v1/pause');
  await world.actAndDrain(deletionJobId, 'replay');
  return deletionJobId;
}

export async function withdrawnAndReopened(served) {
  const id = await cameBack(served);
  await served.world.tenant('reopen');
  await served.world.drain();
  return id;
}

export async function pausedAfterErasing({ world, stores }) {
  const id = await world.submit('acme');
  await world.drain(() => !stores.keysOf('files').has('acme/1'));
  await world.call('POST', '/v1/pause');
  await world.drain();
  return id;
}

export async function cancelled({ world }) {
  const id = await world.submit('acme');
  await world.actAndDrain(id, 'cancel');
  return id;
}

export async function owing({ world }, amount) {
  await book(world, amount);
  return (await world.close('acme', { reference: 'SUPPORT-4821' })).deletionJobId;
}

export async function leasePaused({ world }) {
  await book(world, '500');
  await world.call('POST', '/v1/leases/settlement/pause', {});
  return (await world.close('acme')).deletionJobId;
}

/** Part-way through 3,001 keys in `files`, which must be paced. */
export async function erasingAtLength({ world, stores }) {
  stores.put('files', ...Array.from({ length: 3000 }, (_, n) => `acme/many/${n}`));
  world.budgetMs = 70 * SECOND;
  const id = await world.submit('acme');
  await world.drain(() => stores.keysOf('files').size < 2500);
  return id;
}

/** One database in which each table refers to the one at half its number, so that the catalog's order is the wrong one. */
export function manyTables(count) {
  const name = (n) => `${['invoices', 'subscription_fixed_charge_units_overrides', 'wallet_transactions'][n % 3]}_${n}`;
  const table = (n) => ({
    kind: 'postgres',
    secret: 'billing-eraser',
    verifySecret: 'billing-reader',
    table: `public.${name(n)}`,
    ...(n % 10 === 9 ? { column: 'invoice_id', value: `{${name(0)}.id}` } : { column: 'organization_id' }),
  });
  const numbers = Array.from({ length: count }, (_, n) => n);
  const referrers = new Map(numbers.map((n) => [name(n), [2 * n + 1, 2 * n + 2].filter((m) => m < count).map(name)]));
  return {
    resources: Object.fromEntries(numbers.map((n) => [name(n), table(n)])),
    referrers,
    addForeignKeys({ deps }) {
      const open = deps.openInspector;
      const describe = async (_signal, resource) => ({ referencedBy: referrers.get(resource) ?? [] });
      deps.openInspector = (request) => ({ ...open(request), describe });
    },
  };
}
