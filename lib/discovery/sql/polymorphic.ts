import { nameOf } from '../../stores/coverage/names.js';
import { type Column, keyColumnOf, type Table } from '../../stores/sql/schema.js';
import { typeColumnBeside } from '../../stores/sql/ways.js';
import { isPlainText, type Named } from './conventions.js';
import type { Database, Reference } from './reference.js';

export interface PairType {
  readonly type: NonNullable<Reference['type']>;
  /** The tables that its value names. */
  readonly named: Named[];
}

const TYPE_WORDS = ['type', 'kind', 'class', 'table', 'model', 'name', 'contenttype'];
/** These say nothing themselves, so the row's one `type` may be theirs. */
const GENERIC = /^(?:object|entity|resource|target|subject|record|item|owner|ref|reference|foreign|row)?$/;
const BARE_TYPES = ['type', 'kind', 'model', 'table', 'tablename', 'contenttype'];

/** `target_object_id` goes with `target_content_type_id`, and `object_pk` with `content_type_id`. */
function typeColumnsOf(table: Table, column: Column): Column[] {
  const stem = nameOf(column.name).replace(/(?:pk|identifier)$/, '');
  const names = [stem, stem.replace(/object$/, '')].flatMap((each) =>
    each ? TYPE_WORDS.map((word) => each + word) : [],
  );
  if (GENERIC.test(stem)) names.push(...BARE_TYPES);
  return names.flatMap((name) => table.columns.filter((each) => each !== column && nameOf(each.name) === name));
}

/** Django stores the key of a row that holds `app_label` and `model`. */
async function modelNames(values: readonly string[], { tables, data }: Database): Promise<readonly string[]> {
  const table = tables.find(({ columns }) =>
    ['app_label', 'model'].every((name) => columns.some((c) => c.name === name)),
  );
  const key = table && keyColumnOf(table);
  if (!table || !key) return values;
  const found = await data.find({ table, columns: [key] }, values);
  return values.map((value) => {
    const [row] = found.get(value) ?? [];
    return row ? `${row.get('app_label')}.${row.get('model')}` : value;
  });
}

/** The types that the data holds beside a polymorphic column. Empty for any other column. */
export async function typesBeside(table: Table, column: Column, database: Database): Promise<PairType[]> {
  const { schema, names, data } = database;
  const required = typeColumnBeside(schema, table, column.name);
  const candidates = required ? table.columns.filter(({ name }) => name === required) : typeColumnsOf(table, column);
  // `team_name` beside `team_id` is no type, even if a team is called Projects.
  if (
    !required &&
    names.forColumn(column.name, table).some(({ isStrong }) => isStrong) &&
    !GENERIC.test(nameOf(column.name))
  )
    return [];
  for (const each of candidates) {
    const values = (await data.types(table, each)).filter(isPlainText);
    const isContentType = nameOf(each.name).endsWith('contenttype');
    const models = isContentType ? await modelNames(values, database) : values;
    const types = values.map((value, n) => ({
      type: { column: each, value },
      named: names.forType(models[n] ?? value, table),
    }));
    const isNumbered = isContentType && each.idType === 'integer';
    if (required || isNumbered || types.some(({ named }) => named[0]?.isStrong)) return types;
  }
  return [];
}
