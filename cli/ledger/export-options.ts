import { InvalidArgumentError, Option } from 'commander';
import { misuse } from '../errors.js';
import { FIELDS, fieldNamed, type ReadOptions } from './parsing.js';

type ByField = NonNullable<ReadOptions['map']>;
type Filters = NonNullable<ReadOptions['only']>;

function pairIn(text: string, form: string): [string, string] {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError(`It must be ${form}.`);
  return [name, value];
}

const byField =
  (form: string) =>
  (text: string, earlier: ByField = {}): ByField => {
    const [name, value] = pairIn(text, form);
    const field = fieldNamed(name);
    if (!field || !value)
      throw new InvalidArgumentError(`It must be ${form}, where FIELD is one of ${FIELDS.join(', ')}.`);
    if (earlier[field]) {
      throw new InvalidArgumentError(
        `${field} is given twice. Join columns with +, as in --map effectiveAt=Date+Time+TimeZone.`,
      );
    }
    return { ...earlier, [field]: value };
  };

const addFilter = (text: string, earlier: Filters = []): Filters => [...earlier, pairIn(text, 'COLUMN=VALUE')];

/** For another system's export. Each may be repeated. */
export function exportOptions(): Option[] {
  return [
    new Option('--map <field=column>', 'take a field from this column, and leave out unmapped ones').argParser(
      byField('FIELD=COLUMN'),
    ),
    new Option('--set <field=value>', 'give every entry this value').argParser(byField('FIELD=VALUE')),
    new Option('--only <column=value>', 'book only rows with one of these values').argParser(addFilter),
    new Option('--skip <column=value>', 'leave out rows with this value').argParser(addFilter),
  ];
}

export function checkExportOptions({ map, set }: ReadOptions): void {
  const both = FIELDS.find((field) => map?.[field] && set?.[field]);
  if (both) throw misuse(`${both} is in both --map and --set. Keep one.`);
  if (set?.entryId) throw misuse('Each entry needs an id of its own. Pass --map entryId=COLUMN in place of --set.');
}
