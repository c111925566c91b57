import { backoffMs } from '../../core/backoff.js';
import { inBatches } from '../../core/batches.js';
import { classOfCode, toFault } from '../../core/classify.js';
import { Fault } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import type { Runtime } from '../../core/runtime.js';
import { ifWithheld } from '../shared/permit.js';
import { type Bucket, type Entry, PAGE, REQUESTS_IN_FLIGHT, type Refused } from './bucket.js';

/** Counts attempts that delete less than a batch. It is generous, because giving up on a page loses its count. */
const MAX_STALLS = 6;
const BACKOFF = { baseMs: 200, capMs: 2000 };
/** XML cannot carry these, or parsers rewrite them, and one such key fails its whole batch. */
const UNFIT_FOR_XML = /[\p{Cc}\u2028\ufffe\uffff]/u;

export const fitsInBatch = ({ key }: Entry): boolean => !UNFIT_FOR_XML.test(key);

/** The code of a version whose delete was never sent. */
export const WITHHELD = 'Withheld';

const withheld = (versions: readonly Entry[]): ((error: unknown) => Refused[]) =>
  ifWithheld(versions.map(({ key, id }) => ({ key, id, code: WITHHELD })));
const isSlowDown = ({ code }: Refused): boolean => classOfCode(code) === 'throttled';
const nameOf = ({ key, id }: Entry): string => `${id} ${key}`;

/** Deletes versions as fast as S3 allows: half as many batches at once after a throttle, and one more after none. */
export class Deleter {
  private readonly bucket: Bucket;
  private readonly runtime: Pick<Runtime, 'clock' | 'random'>;
  private batchesInFlight = REQUESTS_IN_FLIGHT;

  constructor(bucket: Bucket, runtime: Pick<Runtime, 'clock' | 'random'>) {
    this.bucket = bucket;
    this.runtime = runtime;
  }

  /** As many versions as it would now delete at once. */
  get capacity(): number {
    return this.batchesInFlight * PAGE;
  }

  /** Returns the versions that failed for a reason other than throttling. */
  async delete(versions: readonly Entry[], signal: AbortSignal): Promise<Refused[]> {
    const batched = versions.filter(fitsInBatch);
    const singles = versions.filter((version) => !fitsInBatch(version));
    return [
      await this.inBatches(batched, signal),
      ...(await inParallel(singles, REQUESTS_IN_FLIGHT, (version) =>
        this.bucket.deleteOne(version, signal).catch(withheld([version])),
      )),
    ].flat();
  }

  private async inBatches(versions: readonly Entry[], signal: AbortSignal): Promise<Refused[]> {
    const refused: Refused[] = [];
    for (let pending = versions, attempt = 1, stalls = 0; ; attempt++) {
      const batches = inBatches(pending, PAGE);
      const replies = await inParallel(batches, this.batchesInFlight, (batch) =>
        this.bucket.deleteBatch(batch, signal).catch((error: unknown) => {
          if (toFault(error).errorClass !== 'throttled') return withheld(batch)(error);
          return batch.map(({ key, id }) => ({ key, id, code: 'SlowDown' }));
        }),
      );
      refused.push(...replies.flat().filter((each) => !isSlowDown(each)));
      const slowed = new Set(replies.flat().filter(isSlowDown).map(nameOf));
      if (slowed.size === 0) {
        if (attempt === 1) this.batchesInFlight = Math.min(REQUESTS_IN_FLIGHT, this.batchesInFlight + 1);
        return refused;
      }
      if (pending.length - slowed.size < PAGE) stalls++;
      // Taken from what was listed, so that no reply can name something else to delete.
      pending = pending.filter((version) => slowed.has(nameOf(version)));
      if (stalls === MAX_STALLS || pending.length < slowed.size)
        throw new Fault('throttled', 'S3 kept slowing deletes.');
      this.batchesInFlight = Math.ceil(Math.min(this.batchesInFlight, batches.length) / 2);
      await this.runtime.clock.sleep(backoffMs(BACKOFF, attempt, this.runtime.random), signal);
    }
  }
}
