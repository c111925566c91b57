import { code as currencyOf } from 'currency-codes';

/** From whole minor units, by moving the point in the text, since an amount can have more digits than a float. */
export function money({ amount, currency }: { readonly amount: string; readonly currency: string }): string {
  const decimals = currencyOf(currency)?.digits;
  if (decimals === undefined) return `${amount} minor units of ${currency}`;
  const digits = amount.padStart(decimals + 1, '0');
  const whole = BigInt(digits.slice(0, digits.length - decimals)).toLocaleString('en-US');
  return `${whole}${decimals > 0 ? `.${digits.slice(-decimals)}` : ''} ${currency}`;
}
