import { inBatches } from '../core/batches.js';
import type { WakeUp } from '../core/ports.js';

/** Ten of the largest items still fit in a transaction. */
export const TASKS_IN_GROUP = 10;

/** `others` are the ids of more tasks of the job, which the same worker starts beside `target`. */
export type Message = WakeUp & { readonly others?: readonly string[] };

/** Most tasks are so small that starting them is most of their cost, so those of one job and queue share a message. */
export function messagesFor(wakeUps: readonly WakeUp[]): Message[] {
  const groups = new Map<string | WakeUp, WakeUp[]>();
  for (const wakeUp of wakeUps) {
    const { queue, jobId, target, alone, delayMs = 0 } = wakeUp;
    const key = target === undefined || alone || delayMs > 0 ? wakeUp : `${queue} ${jobId}`;
    groups.set(key, [...(groups.get(key) ?? []), wakeUp]);
  }
  return [...groups.values()]
    .flatMap((group) => inBatches(group, TASKS_IN_GROUP))
    .map(([first, ...rest]) => ({
      ...(first as WakeUp),
      others: rest.length > 0 ? rest.map(({ target }) => target as string) : undefined,
    }));
}
