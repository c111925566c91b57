import { wordsOf } from '../../stores/coverage/names.js';
import type { Column, Table } from '../../stores/sql/schema.js';
import type { Ownership } from './ownership.js';
import { isBelieved, isLinkable } from './reference.js';

const PATH = /^[\w@=-][^/\s:+]*(?:\/[^/]+)+$/;
const OTHER_SLASHES = /type|zone|tz|branch|repo|route|scope|agent|date|mime|slug|cron|signature|salt/i;
const KEY_NAME = /(?:s3|object|storage|file|blob|bucket)_?(?:key|path)$/i;
const FILES = /^(?:blob|file|attachment|upload|asset|media)$/;
const MIN_PATHS = 0.8;

export interface KeyColumn {
  readonly column: Column;
  readonly evidence: string;
  readonly samples: readonly string[];
}

/** The columns whose values or names look like the keys of stored objects. */
export function objectKeyColumns(table: Table, { data, references }: Ownership): KeyColumn[] {
  const holdsFiles = FILES.test(wordsOf(table.bareName).at(-1) ?? '');
  return table.columns.flatMap((column) => {
    const { name, idType } = column;
    const refers = references.some((each) => isBelieved(each) && each.columns.includes(column));
    if (idType !== 'text' || refers || !isLinkable([column])) return [];
    const samples = data.values(table, column);
    if (KEY_NAME.test(name) || (holdsFiles && /^(?:key|path)$/i.test(name))) {
      return { column, samples, evidence: 'is named like the key of a stored object' };
    }
    const filled = data.sample(table).filter((row) => row.get(name)).length;
    // Distinct values are counted, since many rows share a media type or a time zone.
    const paths = samples.filter((value) => PATH.test(value)).length;
    const isPath = paths > 0 && paths >= filled * MIN_PATHS && !OTHER_SLASHES.test(name);
    return isPath
      ? { column, samples, evidence: `looks like the key of a stored object in ${paths} of ${filled} rows` }
      : [];
  });
}
