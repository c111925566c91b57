const TRANSACTION_MS = 400;
const GROWTH = 10;

/** How much one transaction may take on. It grows for as long as they stay short. */
export class Stride {
  private readonly least: number;
  private readonly most: number;
  private current: number;

  constructor(least: number, most: number, first = least) {
    this.least = least;
    this.most = most;
    this.current = Math.max(least, first);
  }

  get size(): number {
    return this.current;
  }

  record(done: number, ms: number): void {
    const fitting = Math.ceil((done * TRANSACTION_MS) / Math.max(1, ms));
    // A quick one may have been a small remainder, which is mostly overhead.
    const next = ms > TRANSACTION_MS ? fitting : Math.max(this.current, Math.min(fitting, done * GROWTH));
    this.current = Math.max(this.least, Math.min(this.most, next));
  }
}
