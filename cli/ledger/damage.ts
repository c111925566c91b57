// Signs that a value is no longer what its author wrote. A changed id books an entry twice, or to the wrong tenant.
import { type Cell, type Field, Problems, type RowReader } from './parsing.js';

const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)';

const ID_DAMAGE: readonly (readonly [RegExp, string])[] = [
  [/^\d(?:[.,]\d+)?E[+-]\d+$/i, 'looks like an id that a spreadsheet has put in scientific notation'],
  [/^\d+[.,]0+$|^[1-9]\d{0,2}(?:,\d{3})+$/, 'looks like an id that a spreadsheet has formatted as a number'],
  [
    new RegExp(`^(?:\\d\\d?-${MONTH}(?:-\\d\\d)?|${MONTH}-\\d\\d|\\d\\d?/\\d\\d?/\\d{2,4})$`),
    'looks like an id that a spreadsheet has turned into a date',
  ],
  [/^#(?:#+|N\/A|NAME\?|[A-Z/0]+!)$/, "looks like a spreadsheet's error"],
  [/^="|^'\d/, "looks like a spreadsheet's way of marking text"],
  [/\p{Cc}/u, 'has an unseen character, and is compared exactly'],
];

const LONG_NUMBER = /^-?[1-9]\d{15,}$/;
/** A spreadsheet keeps 15 digits, and writes zeros for the rest. */
const ENDS_IN_ZEROS = /^-?\d{15}0+$/;
const ROUND = /^-?\d{11}0+$/;

export type DamageCheck = (field: Field, cell: Cell) => string | undefined;

/** One long number that has kept its last digits shows that its column was not rounded. */
function intactFields(readRows: RowReader): Set<string> {
  const intact = new Set<string>();
  readRows(({ cells }) => {
    for (const [field, { text = '' } = {}] of Object.entries(cells)) {
      if (LONG_NUMBER.test(text) && !ENDS_IN_ZEROS.test(text)) intact.add(field);
    }
  }, new Problems());
  return intact;
}

export function damageCheck(readRows: RowReader): DamageCheck {
  let intact: Set<string> | undefined;
  // Few files need this second reading.
  const isIntact = (field: Field): boolean => {
    intact ??= intactFields(readRows);
    return intact.has(field);
  };
  return (field, { text, source }) => {
    if (source === 'json-string' || source === 'option') return undefined;
    if (source === 'json-number' && Math.abs(Number(text)) > Number.MAX_SAFE_INTEGER) {
      return 'is a JSON number past 2^53, which many programs round as they write it';
    }
    if (LONG_NUMBER.test(text) && ENDS_IN_ZEROS.test(text) && !ROUND.test(text) && !isIntact(field)) {
      return 'ends in zeros after 15 digits, as a number does that a spreadsheet has rounded';
    }
    return field === 'amount' ? undefined : ID_DAMAGE.find(([pattern]) => pattern.test(text))?.[1];
  };
}
