import type { Target } from '../../../catalog/catalog.js';
import { toFault } from '../../../core/classify.js';
import { SECOND } from '../../../core/duration.js';
import type { Json } from '../../../core/json.js';
import { hasStoreNames } from '../../../core/store-names.js';
import type { Coverage, CoveragePage, CoverageReport, Search } from '../../../stores/coverage/coverage.js';
import { type Paced, readPaced, type WholeStore } from '../../../stores/whole-store.js';
import type { Evidence, Searched } from '../../../tasks/evidence.js';
import { RateBudget, type RateDeps } from '../../../tasks/rate-budget.js';
import { readsPerSecondOf, type Scan } from '../../model/scans.js';
import type { OpenCoverage, StoreRequest } from '../../ports.js';
import { type DoubtDeps, Doubts, type Inquiry, mergedByName } from './doubts.js';

export interface ScanDeps extends DoubtDeps, RateDeps {
  readonly openCoverage: OpenCoverage;
}

type Summary = Omit<CoverageReport, 'findings'>;

type ScanCursor = { readonly reads: number } & (
  | { readonly from?: Json }
  | { readonly refusal: string }
  | { readonly summary: Summary; readonly inquiry: Inquiry }
);

/** `unbooked` is what has been read since the last booking. */
type Booked = Paced & { readonly unbooked?: { readonly reads: number; readonly since: number } };

type Outcome = Pick<Evidence, 'drift' | 'unproven' | 'searched' | 'scanned'> & { readonly next?: ScanCursor };

/** A booking takes two requests, which is longer than a small page takes. */
const SMALLEST_BOOKING_MS = 100;

/** The coverage of one store: its paced scan, and then the questions that the scan left open. */
export class StoreScan {
  private readonly deps: ScanDeps;
  private readonly request: StoreRequest;
  private readonly scan: Scan;
  private readonly search: Search;
  private coverage: Coverage | undefined;

  constructor(deps: ScanDeps, request: StoreRequest, scan: Scan, search: Search) {
    this.deps = deps;
    this.request = { ...request, target: scan.scanner as Target, targets: scan.targets };
    this.scan = scan;
    this.search = search;
  }

  async page(from: Json | undefined, signal: AbortSignal): Promise<Outcome> {
    const cursor = await this.read(from, signal);
    if ('refusal' in cursor) return this.refused(cursor.refusal);
    if (!('inquiry' in cursor)) return { scanned: cursor.reads, next: cursor };
    // A page does one thing, so that a question which has to wait loses no read.
    const asks = cursor === from && cursor.inquiry.open.length > 0;
    const inquiry = asks ? await new Doubts(this.deps, this.request).step(cursor.inquiry, signal) : cursor.inquiry;
    return this.settle(cursor.reads, cursor.summary, inquiry);
  }

  /** Reads one more page of the store, if any is left. `page` goes on from the cursor that this returns. */
  async read(from: Json | undefined, signal: AbortSignal): Promise<ScanCursor> {
    const cursor = (from ?? { reads: 0 }) as ScanCursor;
    if ('inquiry' in cursor || 'refusal' in cursor) return cursor;
    const page = await this.pacedPage(cursor.from, signal).catch((error: unknown) => {
      const fault = toFault(error);
      if (fault.retryable) throw fault;
      return { refusal: fault.message, reads: 0 };
    });
    const reads = cursor.reads + page.reads;
    if ('refusal' in page) return { reads, refusal: page.refusal };
    if ('next' in page) return { reads, from: page.next };
    const { findings, ...summary } = page.report;
    const [open, upheld] = [findings.filter(({ unless }) => unless), findings.filter(({ unless }) => !unless)];
    return { reads, summary, inquiry: { open, upheld, tenants: {} } };
  }

  /** A store whose scans are shared is paced there. */
  private async pacedPage(from: Json | undefined, signal: AbortSignal): Promise<CoveragePage> {
    this.coverage ??= this.deps.openCoverage(this.request, this.search);
    const [coverage, rate] = [this.coverage, readsPerSecondOf(this.scan)];
    if (this.request.scanFor?.(this.request.target)) return coverage.page(from, rate, signal);
    const reports: Pick<WholeStore<CoverageReport>, 'page'> = {
      async page(cursor) {
        const page = await coverage.page(cursor, rate, signal);
        return 'next' in page ? { ...page, items: [] } : { reads: page.reads, items: [page.report] };
      },
    };
    const perSecond = { reads: rate, items: rate };
    const cursor = from as Booked | undefined;
    const { items, reads, next } = await readPaced(this.deps.clock, reports, cursor, perSecond, signal);
    if (!next) return { reads, report: items[0] as CoverageReport };
    const reached = { ...next, unbooked: cursor?.unbooked };
    return { reads, next: reads === 0 ? reached : await this.book(reads, rate, reached, signal) };
  }

  /** Puts a page's cost after what other jobs have read, so that together they keep to the rate. */
  private async book(reads: number, rate: number, { unbooked, ...at }: Booked, signal: AbortSignal): Promise<Booked> {
    const worthMs = (count: number): number => (count / rate) * SECOND;
    const before = unbooked ?? { reads: 0, since: at.notBefore - worthMs(reads) };
    const owed = { reads: before.reads + reads, since: before.since };
    if (worthMs(owed.reads) < SMALLEST_BOOKING_MS) return { ...at, unbooked: owed };
    const budget = new RateBudget(this.deps, `reads:${this.scan.key}`, rate);
    return { ...at, notBefore: Math.max(at.notBefore, await budget.owe(owed.reads, owed.since, signal)) };
  }

  async close(): Promise<void> {
    await this.coverage?.close();
  }

  /** It blocks as a finding, so that attesting it gives up only the search and not the erase. */
  private refused(message: string): Outcome {
    const { id, place } = this.request.target;
    const why = `The whole store of ${place.location} could not be searched: ${message} Let the verifier read all of it. If it cannot be searched, attest that.`;
    return {
      drift: [{ match: `unsearched:${id}`, why, catalogNamesOnly: !hasStoreNames(why) || undefined }],
      searched: { at: this.deps.clock.now(), refused: true },
    };
  }

  private settle(reads: number, summary: Summary, inquiry: Inquiry): Outcome {
    if (inquiry.open.length > 0) return { scanned: reads, next: { reads, summary, inquiry } };
    const { items, declared, ownerless, own, notSearched } = summary;
    const common = this.search.ids.filter(({ isCommon }) => isCommon).map(({ placeholder }) => placeholder);
    const searched: Searched = {
      at: this.deps.clock.now(),
      ...{ items, reads, declared, ownerless, own, notSearched },
      // An erase may remove the only items that had a field.
      misspelt: this.search.hasErased ? undefined : summary.unproven,
      onlyWhereNamed: common.length > 0 ? common : undefined,
    };
    return { drift: mergedByName(inquiry.upheld), searched, unproven: this.unproven(summary) };
  }

  /** An erase may empty a store. */
  private unproven({ items, hasStructure }: Summary): string | undefined {
    if (this.search.hasErased || items > 0 || hasStructure) return undefined;
    if (this.scan.targets.some(({ config }) => config.mayBeEmpty)) return undefined;
    return `No tenant has any data in the store of ${this.request.target.place.location}, so its name may be misspelt. If it is right, add mayBeEmpty.`;
  }
}
