// What the other columns of a payment provider's export say about a row. Headings are as `headingOf` spells them.
import {
  type Cell,
  type Field,
  headingOf,
  IGNORE_ADVICE,
  type ParseResult,
  quoted,
  type ReadOptions,
  type Row,
} from './parsing.js';

const TIME = /^(?:time|uhrzeit|heure|hora|ora|tijd)$/;
const ZONE = /^(?:timezone|zone|tz|zeitzone|fuseauhoraire|zonahoraria|fusoorario|tijdzone)$/;
const CURRENCY = /^(?:currency(?:code)?|währung|devise|divisa|moneda|valuta)$/;
const OTHER_CURRENCY = /(?:currency|ccy|^curr?)(?:code)?$/;
/** Stripe exports metadata as `tenant_id (metadata)` or `payment_metadata[tenant_id]`. */
const TENANT = /^tenantid(?:\(metadata\))?$|metadata\[tenantid\]$/;
const GROSS = /^(?:gross|amount|brutto|brut|bruto|lordo|avantcommission)$/;
const NET = /^(?:net|netto|neto|netamount)$/;
const FEE = /^(?:fees?|gebühr|entgelt|commission|comisión|tariffa|kosten)$/;
const IMPACT = /^(?:balanceimpact|auswirkungaufguthaben|impactsurlesolde)$/;
const TYPE = /^(?:type|typ|tipo|reportingcategory)$/;
const DIRECTION = /^(?:direction|debit\/?credit|credit\/?debit|dr\/?cr)$/;
/** Stripe's files have one of these. Like PayPal's, they are in major units. */
const STRIPE = /^(?:created(?:date)?\(utc\)|createdutc|balancetransactionid|reportingcategory)$/;

/** Values, for a time or a zone under a heading that is not known. */
const A_TIME = /^\s*\d\d?:\d\d/;
const A_ZONE =
  /^\s*(?:(?:UTC|GMT)(?: ?[+-][\d:]+)?|[+-]\d\d:\d\d|[ECMP][SD]T|CES?T|(?:Africa|America|Asia|Australia|Europe|Pacific)\/\S+)\s*$/;

const SETTLED =
  /^(?:completed?|paid|succeeded|success|available|settled|posted|abgeschlossen|terminé|effectué|completad[oa]|completat[oa]|voltooid)$/;
/** By heading, whether a value leaves it in doubt that money moved. */
const DOUBTS: readonly (readonly [RegExp, (value: string) => boolean])[] = [
  [/^(?:(?:payment|transaction)?status|état|estado|stato)$/, (value) => !SETTLED.test(value)],
  [IMPACT, (value) => /^m[eé]mo$/.test(value)],
  [/^captured$/, (value) => value === 'false'],
];

export interface ExportRules {
  readonly problems: readonly string[];
  /** The row with what its other columns add to it, or why it may not be booked as it is. */
  apply(row: Row, values: readonly string[]): ParseResult<Row>;
}

const isNonZero = (amount = ''): boolean => /[1-9]/.test(amount);
const folded = (value = ''): string => value.trim().toLowerCase();

/** `chosen` are the columns in which `--only` has listed the values to book. */
export function exportRules(
  names: readonly string[],
  sources: ReadonlyMap<Field, readonly number[]>,
  { map, set, ignoreOtherColumns }: ReadOptions,
  chosen: ReadonlySet<number>,
): ExportRules {
  const headings = names.map(headingOf);
  const all = (pattern: RegExp): number[] =>
    headings.flatMap((heading, column) => (pattern.test(heading) ? [column] : []));
  const first = (pattern: RegExp): number => all(pattern)[0] ?? -1;
  const [amount = -1] = sources.get('amount') ?? [];
  const amountHeading = headings[amount] ?? '';
  const dates = sources.get('effectiveAt') ?? [];
  const [time, zone, net, fee, type] = [first(TIME), first(ZONE), first(NET), first(FEE), first(TYPE)];
  const isGross = GROSS.test(amountHeading);
  const refunded = isGross ? headings.indexOf('amountrefunded') : -1;
  const directions = [...all(IMPACT), ...all(TYPE), ...all(DIRECTION)];
  const isInUtc = dates.some((column) => /^utc(?:date|time)|utc\)?$/.test(headings[column] ?? ''));
  const used = new Set([...sources.values()].flat());
  const isInMajorUnits = first(STRIPE) >= 0 || (zone >= 0 && time >= 0);
  const doubts = DOUBTS.flatMap(([pattern, inDoubt]) => all(pattern).map((column) => ({ column, inDoubt })));
  const reported = new Set<string>();

  // A converted amount has a currency column of its own, and `--set` may not overrule the file.
  const ownCurrency = amountHeading.includes('amount')
    ? headings.indexOf(amountHeading.replace('amount', 'currency'))
    : -1;
  const currency = first(CURRENCY) >= 0 ? first(CURRENCY) : first(OTHER_CURRENCY);
  const witnesses: readonly (readonly [Field, number])[] = [
    ['currency', ownCurrency < 0 && set?.currency ? currency : ownCurrency],
    ['tenantId', set?.tenantId ? first(TENANT) : -1],
  ];

  /** A time and a zone that stand right after the date belong to it. */
  function wholeTime(cell: Cell, values: readonly string[]): ParseResult<Cell> {
    let { text } = cell;
    let next = Math.max(...dates) + 1;
    const lacks = [
      [time, A_TIME, () => !text.includes(':')],
      [zone, A_ZONE, () => !isInUtc && /^[^:]*\d(?::\d\d)+(?:[.,]\d+)?(?: ?[ap]m)?\s*$/i.test(text)],
    ] as const;
    const parts = [...dates];
    for (const [named, shape, isLacking] of lacks) {
      if (!isLacking()) continue;
      const column = named >= 0 ? named : values.findIndex((value, at) => !used.has(at) && shape.test(value));
      if (!values[column]?.trim() || dates.includes(column)) continue;
      parts.push(column);
      if (column === named && column === next) text += ` ${values[next++]}`;
      else if (!ignoreOtherColumns) {
        const joined = [...new Set([...parts, zone])].flatMap((each) => names[each] ?? []).join('+');
        return {
          problem: `${quoted(names[column] ?? '')} may be part of the time. If so, pass --map ${quoted(`effectiveAt=${joined}`)}. ${IGNORE_ADVICE}`,
        };
      }
    }
    return { ...cell, text, isInUtc };
  }

  function contradiction({ cells }: Row, values: readonly string[]): string | undefined {
    for (const [field, column] of witnesses) {
      const [stated, taken = ''] = [values[column], cells[field]?.text];
      const agree = field === 'currency' ? folded(stated) === folded(taken) : stated === taken;
      if (stated && !agree)
        return `${field} would be ${quoted(taken)}, but ${names[column]} is ${quoted(stated)}. Pass --map ${quoted(`${field}=${names[column]}`)}.`;
    }
    if (ignoreOtherColumns) return undefined;
    if (isNonZero(values[refunded])) {
      return `${values[refunded]} of this payment was refunded, which ${names[amount]} does not show. Export the balance transactions, where each refund is a row; or, to book the whole payment, pass --ignore-other-columns.`;
    }
    const debit = directions.find((column) => /^(?:debit|débit|dr|soll)$/.test(folded(values[column])));
    const { text = '' } = cells.amount ?? {};
    if (debit === undefined || !isNonZero(text) || /[-(\u2010-\u2013\u2212]/.test(text)) return undefined;
    return `${names[debit]} is ${quoted(values[debit] ?? '')}, but the amount has no minus sign, and would be owed to the tenant. ${IGNORE_ADVICE}`;
  }

  function notesOn(values: readonly string[]): string[] {
    const notes = [
      isGross && isNonZero(values[fee]) && `Taken before the fee in ${names[fee]}, which is not booked`,
      isNonZero(values[refunded]) && 'Taken whole, although refunded',
      /payout|withdrawal|abbuchung/i.test(values[type] ?? '') &&
        `Taken as entries, with ${names[type]} ${quoted(values[type] ?? '')}`,
    ];
    return notes.filter((note) => note !== false);
  }

  function apply(row: Row, values: readonly string[]): ParseResult<Row> {
    const doubt = doubts.find(({ column, inDoubt }) => !chosen.has(column) && inDoubt(folded(values[column])));
    if (doubt) {
      const [name, value = ''] = [names[doubt.column], values[doubt.column]];
      const filter = quoted(`${name}=${value}`);
      // One problem for each value leaves room in the list for the other values.
      if (reported.has(filter)) return { line: row.line, cells: {}, skipped: true };
      if (reported.size < 100) reported.add(filter);
      const why = /refund|revers/i.test(value)
        ? 'so book it only if its reversal is booked too, from a row of its own'
        : 'so its money may not have moved';
      return {
        problem: `${name} is ${quoted(value)}, ${why}. To leave such rows out, pass --skip ${filter}. To book them, pass --only ${filter}, and --only for each other value to book.`,
      };
    }
    const problem = contradiction(row, values);
    if (problem) return { problem };
    const { amount, effectiveAt } = row.cells;
    const whole = effectiveAt && dates.length > 0 ? wholeTime(effectiveAt, values) : effectiveAt;
    if (whole && 'problem' in whole) return whole;
    const cells = { ...row.cells, amount: amount && { ...amount, isInMajorUnits }, effectiveAt: whole };
    return { ...row, cells, notes: notesOn(values) };
  }

  const choices = [amount, net].map((column) => `--map ${quoted(`amount=${names[column]}`)}`);
  const isUnchosen = isGross && net >= 0 && map?.amount === undefined;
  return {
    problems: isUnchosen
      ? [`Pass ${choices[0]} to book amounts before fees, or ${choices[1]} to book them after.`]
      : [],
    apply,
  };
}
