import { SECOND } from '../../core/duration.js';
import { inParallel } from '../../core/in-parallel.js';
import type { RemoteFunction, TenantRef, Vault } from '../../core/ports.js';
import type { Runtime } from '../../core/runtime.js';
import type { Position, Table } from '../../table/table.js';
import { type Head, headKey, readHead } from '../head.js';
import { areOldLedgersListed } from '../reconciliation/old-ledgers.js';
import { ledgersFrom } from '../records.js';

export interface ReportDeps extends Runtime {
  readonly table: Table;
  readonly vault: Vault;
  readonly reconciliation: Pick<RemoteFunction, 'wake'>;
}

/** The walk goes on with the first ledger whose reference is `from` or above. `within` is a place in that very one. */
export type WalkPosition<Within> = { readonly from: string; readonly within?: Within };

export const FIRST_LEDGER: WalkPosition<never> = { from: '0' };

/** A bounded piece of one ledger. `rest` says where the next piece starts, unless this is the last. */
export type Part<Row, Within> = { readonly rows: readonly Row[]; readonly rest?: Within };

export type PartReader<Row, Within> = (head: Head, within: Within | undefined) => Promise<Part<Row, Within>>;

/** API Gateway gives up after 30 s, and the reads that are in flight at this time must still end. */
const REQUEST_MS = 20 * SECOND;
/** A Lambda function's reply may have 6 MB, in which the body's quotes are escaped. */
const REPLY_BYTES = 2_000_000;
const LEDGERS_PER_PAGE = 100;
const LEDGER_CONCURRENCY = 16;
const POLL_MS = 250;

/** How much one request may still read and return. */
export class Allowance {
  private readonly clock: Runtime['clock'];
  private readonly stopAt: number;
  private bytes = 0;

  constructor({ clock }: Runtime) {
    this.clock = clock;
    this.stopAt = clock.monotonic() + REQUEST_MS;
  }

  readonly timeIsUp = (): boolean => this.clock.monotonic() >= this.stopAt;

  /** False, and takes nothing, if the reply has no room. The first rows always fit. */
  take(rows: readonly unknown[]): boolean {
    const bytes = rows.length === 0 ? 0 : Buffer.byteLength(JSON.stringify(rows));
    if (this.bytes > 0 && this.bytes + bytes > REPLY_BYTES) return false;
    this.bytes += bytes;
    return true;
  }
}

/** Until the first minute after a deploy has passed, the list of ledgers may not be known to be whole. */
async function awaitWholeList({ table, clock, reconciliation }: ReportDeps, allowance: Allowance): Promise<boolean> {
  for (let polls = 0; !(await areOldLedgersListed(table)); polls++) {
    if (allowance.timeIsUp()) return false;
    if (polls === 0) await reconciliation.wake({});
    await clock.sleep(POLL_MS);
  }
  return true;
}

async function* pagesOfRefs(table: Table, from: string, only: TenantRef | undefined): AsyncGenerator<TenantRef[]> {
  if (only) return yield [only];
  let [after, last]: [Position | undefined, string | undefined] = [undefined, undefined];
  do {
    const page = await table.query({ ...ledgersFrom(from), limit: LEDGERS_PER_PAGE, after });
    // An old ledger is listed twice once its head has been saved again.
    const refs = [...new Set(page.items.map(({ listSk }) => String(listSk)))].filter((ref) => ref !== last);
    if (refs.length > 0) yield refs;
    last = refs.at(-1) ?? last;
    after = page.next;
  } while (after);
}

export interface Walk<Row, Within> {
  readonly start: WalkPosition<Within>;
  /** One ledger, in the place of all. */
  readonly only?: TenantRef;
  readonly allowance: Allowance;
  readonly read: PartReader<Row, Within>;
}

/** Reads ledgers in the order of their references, for as long as the allowance lasts. No part is returned twice. */
export async function walkLedgers<Row, Within>(
  deps: ReportDeps,
  { start, only, allowance, read }: Walk<Row, Within>,
): Promise<{ rows: Row[]; next?: WalkPosition<Within> }> {
  const { table } = deps;
  const rows: Row[] = [];
  if (!only && !(await awaitWholeList(deps, allowance))) return { rows, next: start };

  let hasBegun = false;
  for await (const refs of pagesOfRefs(table, start.from, only)) {
    const items = await table.getMany(refs.map(headKey));
    const readAhead = new Allowance(deps);
    let isFull = false;
    // Most ledgers are one part, so the first parts are read side by side.
    const ledgers = await inParallel([...refs.entries()], LEDGER_CONCURRENCY, async ([index, ref]) => {
      const within = ref === start.from ? start.within : undefined;
      if (hasBegun && (isFull || allowance.timeIsUp())) return { ref, within };
      hasBegun = true;
      const part = await read(readHead(ref, items[index]), within);
      isFull ||= !readAhead.take(part.rows);
      return { ref, within, part };
    });

    for (let { ref, within, part } of ledgers) {
      for (;;) {
        if (!part || !allowance.take(part.rows)) return { rows, next: { from: ref, within } };
        rows.push(...part.rows);
        within = part.rest;
        if (within === undefined) break;
        part = allowance.timeIsUp() ? undefined : await read(readHead(ref, await table.get(headKey(ref))), within);
      }
    }
  }
  return { rows };
}
