import { data as currencies } from 'currency-codes';
import { isProblem, type ParseResult, type ReadOptions } from './parsing.js';

// ISO 4217's figures. Those of Intl follow display habits, and would make 1 IQD one fils.
const DECIMALS = new Map(currencies.map(({ code, digits }) => [code, digits]));

const MARKS = { point: '.', comma: ',' } as const;
const MINUS = /[\u2010-\u2013\u2212\uFE63\uFF0D]/g;
const SIGNS = new Map([
  ['#', 1n],
  ['+#', 1n],
  ['-#', -1n],
  ['#-', -1n],
  ['(#)', -1n],
]);
/** In threes, or as in India, and with one kind of separator. */
const GROUPED = /^[1-9]\d{0,2}([ ',.])(?:\d{3}\1)*\d{3}$|^[1-9]\d?,(?:\d\d,)+\d{3}$/;
const NOT_AN_AMOUNT = { problem: 'is not an amount. Write whole minor units, such as 1250 or -75.' };

interface Digits {
  readonly whole: string;
  readonly fraction: string;
}

function digitsWith(mark: string, number: string): Digits | undefined {
  const [whole = '', fraction = '', ...rest] = number.split(mark);
  const valid = rest.length === 0 && /^\d*$/.test(fraction) && (/^\d*$/.test(whole) || GROUPED.test(whole));
  return valid ? { whole: whole.replace(/\D/g, ''), fraction } : undefined;
}

function readDigits(number: string, { decimalMark }: ReadOptions): ParseResult<Digits> {
  if (decimalMark) {
    return digitsWith(MARKS[decimalMark], number) ?? { problem: `is not a number with a decimal ${decimalMark}.` };
  }
  const [point, comma] = [digitsWith('.', number), digitsWith(',', number)];
  if (point && comma && point.fraction !== comma.fraction) {
    const [grouping, decimal] = point.fraction ? ['comma', 'point'] : ['point', 'comma'];
    return {
      problem: `is ambiguous. Pass --decimal-mark ${grouping} if its ${decimal} groups thousands, or --decimal-mark ${decimal} if it starts decimals.`,
    };
  }
  return point ?? comma ?? NOT_AN_AMOUNT;
}

const symbolsByCurrency = new Map<string, readonly string[]>();

function symbolsOf(currency: string): readonly string[] {
  const symbol = (currencyDisplay: 'symbol' | 'narrowSymbol' | 'code'): string =>
    new Intl.NumberFormat('en', { style: 'currency', currency, currencyDisplay })
      .formatToParts(0)
      .find(({ type }) => type === 'currency')?.value ?? currency;
  const symbols = symbolsByCurrency.get(currency) ?? [currency, symbol('symbol'), symbol('narrowSymbol')];
  symbolsByCurrency.set(currency, symbols);
  return symbols;
}

function scaled(sign: bigint, { whole, fraction }: Digits, decimals: number): bigint | undefined {
  if (/[1-9]/.test(fraction.slice(decimals))) return undefined;
  return sign * BigInt(whole + fraction.slice(0, decimals).padEnd(decimals, '0'));
}

function minorUnits(
  sign: bigint,
  digits: Digits,
  symbol: string,
  currency: string,
  { amounts }: ReadOptions,
): ParseResult<bigint> {
  const decimals = DECIMALS.get(currency);
  const asMinor = scaled(sign, digits, 0);
  const asMajor = decimals === undefined ? undefined : scaled(sign, digits, decimals);
  const noMajor =
    decimals === undefined
      ? `cannot be turned into minor units, because ISO 4217 does not list ${currency}. Write whole minor units.`
      : `is finer than the minor unit of ${currency}, which has ${decimals} decimals. Nothing is rounded.`;
  if (amounts === 'major') return asMajor ?? { problem: noMajor };

  // Decimals and symbols are how people write major units.
  const looksMajor = digits.fraction !== '' || symbol !== '';
  if (asMinor !== undefined && (amounts === 'minor' || !looksMajor || asMinor === asMajor)) return asMinor;
  const choices = [
    ...(asMinor === undefined ? [] : [`--amounts minor to book ${asMinor}`]),
    ...(asMajor === undefined ? [] : [`--amounts major to book ${asMajor}`]),
  ];
  if (choices.length === 0) return { problem: noMajor };
  return { problem: `looks like major units, but amounts are in minor units. Pass ${choices.join(', or ')}.` };
}

/** Scientific notation is exact only if it shows every digit down to the minor unit. */
function readScientific(text: string, currency: string, options: ReadOptions): ParseResult {
  const [, lead, fraction = '', exponent] = /^([+-]?\d)[.,](\d+)e\+?(\d+)$/i.exec(text.trim()) ?? [];
  const shift = Number(exponent);
  const decimals = options.amounts === 'major' ? (DECIMALS.get(currency) ?? 0) : 0;
  if (!lead || fraction.length < shift + decimals) {
    return { problem: 'is in scientific notation, which may have lost digits. Write every digit, in a text column.' };
  }
  const plain = `${lead}${fraction.slice(0, shift)}.${fraction.slice(shift)}`.replace(/\.$/, '');
  return readAmount(plain, currency, { ...options, decimalMark: 'point' });
}

/** Whole minor units of `currency`, as the API spells them. No step goes through a float. */
export function readAmount(written: string, currency: string, options: ReadOptions): ParseResult {
  const text = written.replace(MINUS, '-').replaceAll('’', "'").replace(/\s/g, ' ');
  if (/\de[+-]?\d/i.test(text)) return readScientific(text, currency, options);
  const [, before, number, after] = /^(\D*?)([.,]?\d(?:[\d ',.]*\d)?)(\D*)$/.exec(text) ?? [];
  if (number === undefined) return NOT_AN_AMOUNT;
  const frame = `${before}#${after}`.replaceAll(' ', '');
  const symbol = /[^-+()#]+/.exec(frame)?.[0] ?? '';
  const sign = SIGNS.get(frame.replace(symbol, ''));
  if (sign === undefined) return NOT_AN_AMOUNT;
  if (symbol && !symbolsOf(currency).includes(symbol)) {
    return { problem: `has "${symbol}", which is not a symbol of ${currency}. Write only the number and its sign.` };
  }
  const digits = readDigits(number, options);
  if (isProblem(digits)) return digits;
  const units = minorUnits(sign, digits, symbol, currency, options);
  return isProblem(units) ? units : String(units);
}

/** Stripe's API does not count these in ISO 4217's minor units. */
const STRIPE_DIFFERS = ['ISK', 'MGA', 'UGX'];

/** For an export whose maker writes major units. Decimals bear that out; a bare number may have been converted since. */
export function readExportedAmount(written: string, currency: string, options: ReadOptions): ParseResult {
  const hasDecimals = /[.,]\d\d?\D*$/.test(written);
  if (options.amounts === 'major' || (hasDecimals && !options.amounts)) {
    return readAmount(written, currency, { ...options, amounts: 'major' });
  }
  if (options.amounts) {
    const isMinor = !hasDecimals && !STRIPE_DIFFERS.includes(currency);
    return isMinor
      ? readAmount(written, currency, options)
      : {
          problem: `is not in ISO 4217's minor units of ${currency}, in an export of this kind. Export major units, and pass --amounts major.`,
        };
  }
  const major = readAmount(written, currency, { ...options, amounts: 'major' });
  if (isProblem(major) || major === readAmount(written, currency, { ...options, amounts: 'minor' })) return major;
  return {
    problem: `could be major or minor units. Stripe and PayPal export major units: pass --amounts major to book ${major}.`,
  };
}
