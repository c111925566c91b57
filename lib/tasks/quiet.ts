import type { Key, Table } from '../table/table.js';
import { TASKS_IN_GROUP } from './messages.js';
import { isOpenAndQuiet, quietPartition, type Task, taskIdOf } from './task.js';

/**
 * Whether another quiet task of the round will wake the coordinator later. The index only suggests one. That one is
 * read after this task was stored, so of two that end together at least one sees that the other has.
 */
export async function anotherWillWake(
  table: Table,
  ended: Task,
  /** The tasks that end with this one. The index may not know yet. */
  group: readonly string[],
): Promise<boolean> {
  const query = {
    index: 'due',
    partition: quietPartition(ended),
    descending: true,
    limit: TASKS_IN_GROUP + 1,
  } as const;
  const { items } = await table.query(query);
  const key: Key | undefined = items.find((each) => !group.includes(taskIdOf(each)));
  const other = key && ((await table.get({ pk: key.pk, sk: key.sk })) as Omit<Task, 'results'> | undefined);
  return other?.round === ended.round && isOpenAndQuiet(other);
}
