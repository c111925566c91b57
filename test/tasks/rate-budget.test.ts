import { describe, expect, it } from 'vitest';
import { SECOND } from '../../lib/core/duration.js';
import { RateBudget, sharedQuotas } from '../../lib/tasks/rate-budget.js';
import { MemoryTable } from '../support/memory-table.js';
import { testRuntime } from '../support/runtime.js';
import { VirtualTime } from '../support/virtual-time.js';

function rig() {
  const [time, table] = [new VirtualTime(), new MemoryTable()];
  const deps = { ...testRuntime({ clock: time.clock() }), table };
  return { time, deps, bookings: () => table.all()[0]?.version ?? 0 };
}

describe('a shared rate', () => {
  it('holds for requests in parallel from several workers, as with a quota of Cognito', async () => {
    const { time, deps } = rig();
    const sent = [];
    const worker = (awaitTurn) =>
      Array.from({ length: 4 }, async () => {
        for (let n = 0; n < 10; n++) await awaitTurn('quota', 10).then(() => sent.push(time.elapsed));
      });
    await time.run(Promise.all(Array.from({ length: 5 }, () => worker(sharedQuotas(deps))).flat()));
    const busiest = Math.max(...sent.map((from) => sent.filter((at) => at >= from && at < from + 5 * SECOND).length));
    expect(busiest).toBeLessThanOrEqual(60);
    expect(time.elapsed).toBeLessThan(22 * SECOND);
  });

  it('is booked in slices, and does not slow a worker that keeps under it', async () => {
    const { time, deps, bookings } = rig();
    const budget = new RateBudget(deps, 'it', 1000);
    for (let page = 0; page < 200; page++) {
      expect(await time.run(budget.take(10))).toBe(0);
      await time.advance(50);
    }
    expect(bookings()).toBeLessThanOrEqual(25);
  });

  it('cannot be saved up', async () => {
    const { time, deps, bookings } = rig();
    const budget = new RateBudget(deps, 'it', 100);
    await time.run(budget.take(2));
    await time.advance(2 * SECOND);
    await time.run(budget.take(2));
    expect(bookings()).toBe(2);
  });

  it('sends a worker away, having booked nothing, rather than keep it waiting for long', async () => {
    const { time, deps, bookings } = rig();
    await time.run(new RateBudget(deps, 'it', 1).take(40));
    await expect(time.run(new RateBudget(deps, 'it', 1).take(1))).rejects.toMatchObject({ errorClass: 'throttled' });
    expect(bookings()).toBe(1);
  });
});
