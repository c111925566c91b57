import { Fault } from '../../core/errors.js';
import type { Cipher, TenantRef, Vault } from '../../core/ports.js';
import type { Table } from '../../table/table.js';
import { type Head, headKey, keyOwner, readHead } from '../head.js';
import type { Payee, Payout } from '../records.js';

type Deps = { readonly table: Table; readonly vault: Vault };

export type LedgerCiphers = (ref: TenantRef) => Promise<Cipher>;

export function openLedgerKey(vault: Vault, { ref, wrappedKey }: Head): Promise<Cipher> {
  if (!wrappedKey) throw new Fault('refused', 'A ledger has records, but no key.');
  return vault.openKey(keyOwner(ref), wrappedKey);
}

/** Opens each ledger's key once. */
export function ledgerCiphers({ table, vault }: Deps): LedgerCiphers {
  const ciphers = new Map<TenantRef, Promise<Cipher>>();
  return (ref) => {
    const cipher =
      ciphers.get(ref) ?? table.get(headKey(ref)).then((item) => openLedgerKey(vault, readHead(ref, item)));
    ciphers.set(ref, cipher);
    return cipher;
  };
}

export function payeeOf(cipher: Cipher, { sealedPayee }: { readonly sealedPayee: string }): Payee {
  return cipher.open(sealedPayee) as Payee;
}

export function providerReferenceOf(cipher: Cipher, { sealedReference }: Payout): string | undefined {
  return sealedReference && (cipher.open(sealedReference) as string);
}
