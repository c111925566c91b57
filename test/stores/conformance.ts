import { inspect as describeFully } from 'node:util';
import { describe, expect, test } from 'vitest';
import { type ErrorClass, Fault } from '../../lib/core/errors.js';
import { ifWithheld, Withheld } from '../../lib/stores/shared/permit.js';
import { coverage, drift, erase, eraseInParts, inspect, NEVER, stored, withEraser } from './harness.js';

/** A new, empty store, and one resource in it. */
export interface Fixture {
  readonly config: object;
  /** Writes `count` erasable items, with `mark` in their keys and values. */
  seed(tenantId: string, count: number, mark: string): Promise<void>;
  /** All that the store holds for the tenant, in a stable order, read without the driver. */
  dump(tenantId: string): Promise<unknown[]>;
  /** For a resource with a link: the harness's `values` for what was seeded. */
  valuesFor?(tenantId: string): object;
  /** Whether the store says that an item was gone before its delete. */
  readonly tellsAbsent: boolean;
  /** For a kind with no locator, which has no coverage. */
  readonly isOpaque?: boolean;
  /** Ways in which to break the store. Where it can, the store's error should hold `quote`. */
  readonly faults: readonly { readonly errorClass: ErrorClass; cause(quote: string): Promise<void> }[];
  /** For a driver that uses AWS credentials. */
  aws?(config: object, request: object): Promise<object>;
}

const NEIGHBOURS = ['acme-test', 'acme.eu', 'ACME', 'acm', 'acme2'];
const MARK = 'classified';
const COUNT = 30;
/** Small and odd, so that pages end inside whatever groups the fixture makes. */
const LIMIT = 7;

/** What every kind of store must do. A fixture cleans up with `onTestFinished`. */
export function conformance(name: string, createFixture: () => Promise<Fixture>) {
  async function seeded() {
    const store = await createFixture();
    await Promise.all([store.seed('acme', COUNT, MARK), ...NEIGHBOURS.map((id) => store.seed(id, 2, MARK))]);
    const neighbours = () => Promise.all(NEIGHBOURS.map((id) => store.dump(id)));
    const before = await neighbours();
    expect(before.map(({ length }) => length)).toEqual(NEIGHBOURS.map(() => 2));
    const expectOnlyAcmeGone = async () => {
      expect(await store.dump('acme')).toEqual([]);
      expect(await neighbours()).toEqual(before);
    };
    return { store, expectOnlyAcmeGone };
  }

  describe(`${name} conforms`, () => {
    test('D3: erases all of a tenant in bounded pages, leaves its neighbours byte for byte, and can do it again', async () => {
      const { store, expectOnlyAcmeGone } = await seeded();
      expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: COUNT });

      const { deleted, sizes } = await erase(store, 'acme', { limit: LIMIT });
      expect(deleted).toBe(COUNT);
      expect(Math.max(...sizes)).toBeLessThanOrEqual(LIMIT + 1);
      expect(await inspect(store, 'acme')).toMatchObject({ status: 'absent' });
      expect(await inspect(store, 'acme-test')).toEqual({ status: 'present', count: 2 });

      expect(await erase(store, 'acme')).toMatchObject({ deleted: 0, alreadyAbsent: 0 });
      await expectOnlyAcmeGone();
    });

    test('sends no request once its permit is refused, and counts exactly what it had erased', async () => {
      const { store, expectOnlyAcmeGone } = await seeded();
      let deleted = 0;
      for (const allowed of [0, 1]) {
        let left = allowed;
        const permit = async () => {
          if (left-- <= 0) throw new Withheld();
        };
        const onePage = async (eraser) => (await eraser.list(undefined, 1000, NEVER)).erase(NEVER);
        deleted += (await withEraser(store, 'acme', onePage, { permit }).catch(ifWithheld({ deleted: 0 }))).deleted;
        expect(await store.dump('acme')).toHaveLength(allowed === 0 ? COUNT : COUNT - deleted);
      }
      expect(deleted + (await erase(store, 'acme')).deleted).toBe(COUNT);
      await expectOnlyAcmeGone();
    });

    test('resumes from any page in a new process, even if the page was erased and its checkpoint lost', async () => {
      const { store, expectOnlyAcmeGone } = await seeded();
      const onePage = (cursor) =>
        withEraser(store, 'acme', async (eraser) => {
          const page = await eraser.list(cursor, LIMIT, NEVER);
          await page.erase(NEVER);
          return stored(page.next);
        });
      let cursor;
      for (let pages = 0; pages === 0 || cursor !== undefined; pages++) {
        if (pages % 2 === 1) await onePage(cursor);
        cursor = await onePage(cursor);
      }
      await expectOnlyAcmeGone();
    });

    test('erases and counts each item once, into however many parts it divides its work', async () => {
      const { store, expectOnlyAcmeGone } = await seeded();
      expect(await eraseInParts(store, 'acme', { limit: 3 })).toMatchObject({ deleted: COUNT });
      await expectOnlyAcmeGone();
    });

    test('changes nothing by listing, and tells deleted from already absent where the store can', async () => {
      const { store, expectOnlyAcmeGone } = await seeded();
      await withEraser(store, 'acme', async (eraser) => {
        const page = await eraser.list(undefined, 1000, NEVER);
        expect(page.size).toBeGreaterThan(0);
        expect(await store.dump('acme')).toHaveLength(COUNT);
        await erase(store, 'acme');
        expect(await page.erase(NEVER)).toMatchObject(
          store.tellsAbsent ? { deleted: 0, alreadyAbsent: page.size } : { deleted: page.size, alreadyAbsent: 0 },
        );
      });
      await expectOnlyAcmeGone();
    });

    test('erases nothing once its signal has aborted', async () => {
      const store = await createFixture();
      await store.seed('acme', 3, MARK);
      await withEraser(store, 'acme', async (eraser) => {
        const page = await eraser.list(undefined, 1000, NEVER);
        await expect(page.erase(AbortSignal.abort())).rejects.toMatchObject({ errorClass: 'timeout' });
      });
      expect(await store.dump('acme')).toHaveLength(3);
    });

    test("has no findings in a tidy store, and none of the tenant's items after an erase", async () => {
      const { store } = await seeded();
      expect(await drift(store, 'acme')).toEqual([]);
      if (store.isOpaque) return;
      const certain = ({ findings }) => findings.filter(({ unless }) => !unless).map(({ match }) => match);
      expect(certain(await coverage(store, 'acme-test', { limit: LIMIT }))).toEqual([]);
      expect(certain(await coverage(store, 'nobody', { search: { ids: [] } }))).toEqual([]);
      await erase(store, 'acme');
      const after = await coverage(store, 'acme', { search: { hasErased: true } });
      expect(after.own.it ?? 0).toBe(0);
      expect(after.items).toBeGreaterThan(0);
      expect(await store.dump('acme-test')).toHaveLength(2);
    });

    test('classifies each fault, quotes no data, and never reports absent when it could not look', async () => {
      const { length } = (await createFixture()).faults;
      expect(length).toBeGreaterThan(0);
      for (let position = 0; position < length; position++) {
        const store = await createFixture();
        const { errorClass, cause } = store.faults[position];
        await store.seed('acme', 2, MARK);
        const failures = await withEraser(store, 'acme', async (eraser) => {
          const page = await eraser.list(undefined, 1000, NEVER);
          await cause(`acme ${MARK}`);
          const calls = [
            page.erase(NEVER),
            erase(store, 'acme'),
            inspect(store, 'acme'),
            ...(store.isOpaque ? [] : [coverage(store, 'acme')]),
          ];
          return Promise.all(calls.map((call) => call.catch((error) => error)));
        });
        for (const failure of failures) {
          expect(failure).toBeInstanceOf(Fault);
          expect(failure.errorClass).toBe(errorClass);
          expect(describeFully(failure, { depth: null })).not.toMatch(new RegExp(`acme|${MARK}`));
        }
      }
    });
  });
}
