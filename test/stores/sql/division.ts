import { expect } from 'vitest';
import { NEVER, stored } from '../harness.js';

/** One pass that is divided at its first chance, and each part once more. Parts run at once, each on a new eraser. */
export async function eraseDivided(job, limit) {
  const counts = {};
  let parts = 0;
  async function follow(from, depth) {
    const division = await job.erasing(async (eraser) => {
      for (let cursor = from; ; ) {
        const page = await eraser.list(cursor, limit, NEVER);
        const { deleted, deletedIn = {} } = await page.erase(NEVER);
        // Less would mean that two parts listed a row, or that a parent came before its children.
        expect(deleted).toBe(page.size);
        for (const name in deletedIn) counts[name] = (counts[name] ?? 0) + deletedIn[name];
        cursor = stored(page.next);
        const divided = cursor && depth < 2 && (await eraser.divide(cursor, 3, NEVER));
        if (divided || !cursor) return stored(divided);
      }
    });
    if (!division) return;
    if (depth > 0) expect(division.rest).toBeUndefined();
    parts += division.parts.length;
    await Promise.all(division.parts.toReversed().map((part) => follow(part, depth + 1)));
    if (division.rest) await follow(division.rest, depth);
  }
  await job.refresh();
  await follow(undefined, 0);
  return { counts, parts };
}
