import { codes } from 'currency-codes';

let known: ReadonlySet<string> | undefined;

/** The package lists ISO 4217's funds and metals, and the runtime knows withdrawn and newer codes. */
export function isCurrency(code: string): boolean {
  known ??= new Set([...codes(), ...Intl.supportedValuesOf('currency')]);
  return known.has(code);
}
