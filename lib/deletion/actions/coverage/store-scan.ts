import type { Target } from '../../../catalog/catalog.js';
import { toFault } from '../../../core/classify.js';
import type { Clock } from '../../../core/clock.js';
import { SECOND } from '../../../core/duration.js';
import type { Json } from '../../../core/json.js';
import { hasStoreNames } from '../../../core/store-names.js';
import type { Coverage, CoverageReport, Search } from '../../../stores/coverage/coverage.js';
import type { Evidence, Searched } from '../../../tasks/evidence.js';
import { readsPerSecondOf, type Scan } from '../../model/scans.js';
import type { OpenCoverage, StoreRequest } from '../../ports.js';
import { type DoubtDeps, Doubts, type Inquiry, mergedByName } from './doubts.js';

export interface ScanDeps extends DoubtDeps {
  readonly clock: Clock;
  readonly openCoverage: OpenCoverage;
}

type Summary = Omit<CoverageReport, 'findings'>;

type ScanCursor = { readonly reads: number } & (
  | { readonly from?: Json; readonly notBefore: number; readonly waits?: number }
  | { readonly summary: Summary; readonly inquiry: Inquiry }
);

type Outcome = Pick<Evidence, 'drift' | 'unproven' | 'searched' | 'scanned'> & { readonly next?: ScanCursor };

/** A longer wait is spread over several pages, so that none outlasts its invocation. */
const LONGEST_WAIT_MS = 5 * SECOND;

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
    const cursor = (from ?? { reads: 0, notBefore: 0 }) as ScanCursor;
    if ('inquiry' in cursor) {
      const inquiry = await new Doubts(this.deps, this.request).step(cursor.inquiry, signal);
      return this.settle(cursor.reads, cursor.summary, inquiry);
    }
    const { clock } = this.deps;
    const waitMs = cursor.notBefore - clock.now();
    if (waitMs > 0) await clock.sleep(Math.min(waitMs, LONGEST_WAIT_MS), signal);
    if (waitMs > LONGEST_WAIT_MS) return { scanned: cursor.reads, next: { ...cursor, waits: (cursor.waits ?? 0) + 1 } };

    const [rate, startedAt] = [readsPerSecondOf(this.scan), clock.now()];
    this.coverage ??= this.deps.openCoverage(this.request, this.search);
    const page = await this.coverage.page(cursor.from, rate, signal).catch((error: unknown) => {
      const fault = toFault(error);
      if (fault.retryable) throw fault;
      return { refusal: fault.message };
    });
    if ('refusal' in page) return this.refused(page.refusal);
    const reads = cursor.reads + page.reads;
    if ('next' in page) {
      return {
        scanned: reads,
        next: { reads, from: page.next, notBefore: startedAt + Math.ceil((page.reads / rate) * SECOND) },
      };
    }
    const { findings, ...summary } = page.report;
    const [open, upheld] = [findings.filter(({ unless }) => unless), findings.filter(({ unless }) => !unless)];
    return this.settle(reads, summary, { open, upheld, tenants: {} });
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
