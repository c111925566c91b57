/** Whole minor units as decimal strings, which may exceed 2^53. */
export type Amounts<Name extends string> = Readonly<Record<Name, string>>;

/** `owed - due` is the sum of the other four. */
export const BALANCE_AMOUNTS = ['owed', 'due', 'open', 'carried', 'unpaid', 'returnedAfterClosure'] as const;

/** One row for each value of the keys, in their order, with its amounts summed. Rows that hold only zeros are left out. */
export function sumBy<Key extends string, Name extends string>(
  rows: readonly Amounts<NoInfer<Key | Name>>[],
  keys: readonly Key[],
  names: readonly Name[],
): Amounts<Key | Name>[] {
  const sums = new Map<string, Amounts<Key | Name>>();
  for (const row of rows) {
    const id = keys.map((key) => row[key]).join('\0');
    const sofar = sums.get(id);
    const amounts = names.map((name) => [name, String(BigInt(sofar?.[name] ?? 0) + BigInt(row[name]))]);
    sums.set(id, Object.fromEntries([...keys.map((key) => [key, row[key]]), ...amounts]));
  }
  return [...sums]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, row]) => row)
    .filter((row) => names.some((name) => row[name] !== '0'));
}
