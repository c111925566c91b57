import { SECOND } from '../core/duration.js';
import { inParallel } from '../core/in-parallel.js';
import type { Claim } from './claim.js';
import { RateBudget, type RateDeps } from './rate-budget.js';

const LARGEST_PAGE = 100_000;
/** After an error, pages double from this size, so that a store which cannot take large ones still makes progress. */
const PAGE_AFTER_ERROR = 250;
const PAGE_WHEN_LOW_ON_TIME = 1000;
/** A worker's own last page makes it wait a second at most. */
const CONTENDED_WAIT_MS = 2 * SECOND;
const BOOKINGS_IN_FLIGHT = 20;

interface Rated {
  readonly resource: string;
  readonly identity: string;
  readonly ratePerSecond?: number;
}

/** Sizes one claim's pages, and spaces them to keep each resource to its rate, whoever else is erasing it. */
export class Pacer {
  /** Other workers have been waiting for the same rate. */
  isContended = false;
  private readonly budgets = new Map<string, RateBudget>();
  private readonly highestRate: number;
  private pageSize: number;
  /** Of a second's worth. Pages shrink while many workers share a rate, so that none waits long with a stale listing. */
  private share = 1;

  constructor(deps: RateDeps, { unclaimed }: Claim, targets: readonly Rated[]) {
    for (const { resource, identity, ratePerSecond } of targets) {
      if (ratePerSecond) this.budgets.set(resource, new RateBudget(deps, identity, ratePerSecond));
    }
    this.highestRate = Math.max(...targets.map(({ resource }) => this.rateOf([resource])));
    this.pageSize = unclaimed.fault || unclaimed.attempts > 0 ? PAGE_AFTER_ERROR : LARGEST_PAGE;
  }

  /** The lowest of these resources' rates. Infinite if none has one. */
  rateOf(resources: readonly string[]): number {
    return Math.min(...resources.map((resource) => this.budgets.get(resource)?.perSecond ?? Infinity));
  }

  /** How many items the next page may hold. */
  nextLimit(lowOnTime: boolean): number {
    const size = lowOnTime ? Math.min(this.pageSize, PAGE_WHEN_LOW_ON_TIME) : this.pageSize;
    this.pageSize = Math.min(2 * size, LARGEST_PAGE);
    return Math.min(size, Math.ceil(this.highestRate * this.share));
  }

  /** Waits until the rates allow a page with so many items of each resource, and answers for how long. */
  async waitForTurn(
    items: readonly (readonly [resource: string, count: number])[],
    signal: AbortSignal,
  ): Promise<number> {
    const waits = await inParallel(
      items,
      BOOKINGS_IN_FLIGHT,
      async ([resource, count]) => (await this.budgets.get(resource)?.take(count, signal)) ?? 0,
    );
    const waitedMs = Math.max(0, ...waits);
    this.isContended ||= waitedMs > CONTENDED_WAIT_MS;
    this.share = Math.min(1, (this.share * CONTENDED_WAIT_MS) / Math.max(waitedMs, SECOND));
    return waitedMs;
  }
}
