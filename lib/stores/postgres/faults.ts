import pg from 'pg';
import { toFault } from '../../core/classify.js';
import { type ErrorClass, Fault } from '../../core/errors.js';
import { Unverifiable } from '../store.js';

const BY_STATE: readonly (readonly [RegExp, ErrorClass, string])[] = [
  [/^28P01/, 'credentials-expired', "refused the secret's user name or password"],
  [/^28/, 'access-denied', 'does not let this role connect. Check LOGIN, pg_hba.conf and tls'],
  [/^42501/, 'access-denied', 'denied the role a privilege. Check its grants on the table and its child tables'],
  [/^3D000/, 'not-found', "has no database with the secret's dbname"],
  [/^55P03/, 'throttled', 'kept a row or table locked for another session'],
  [/^53300/, 'throttled', 'has no connection to spare'],
  [/^57014/, 'timeout', 'cancelled a slow statement. Index the tenant column and the foreign keys to the table'],
  [/^25006/, 'unavailable', 'is read-only. Unless it is failing over, point secret at the writer'],
  [/^40/, 'unavailable', 'rolled back a transaction that conflicted with another'],
  [/^(08|53|57|58|25P03|42P01|42703)/, 'unavailable', 'could not finish the request'],
  [/^(23|P0)/, 'refused', 'refused the change in a constraint or a trigger'],
];

/** A new snapshot may succeed. A foreign key fails when a referring row was committed after the last one was taken. */
export function isConflict(error: unknown): boolean {
  return error instanceof pg.DatabaseError && ['40001', '40P01', '23503'].includes(error.code ?? '');
}

/** Only the SQLSTATE is kept, because PostgreSQL's messages quote values. */
export function postgresFault(error: unknown): Fault {
  if (error instanceof Fault) return error;
  if (error instanceof pg.DatabaseError) {
    const { code = '' } = error;
    if (/^(22|42883)/.test(code)) {
      return new Unverifiable(`A value in where or set does not fit its column's type (SQLSTATE ${code}). Correct it.`);
    }
    const [, errorClass = 'unexpected', what = 'failed'] = BY_STATE.find(([state]) => state.test(code)) ?? [];
    return new Fault(errorClass, `PostgreSQL ${what} (SQLSTATE ${code}).`);
  }
  const fault = toFault(error);
  if (/CERT|SIGNATURE/.test(fault.message)) {
    return new Fault('refused', `The certificate of the secret's host could not be verified (${fault.message}).`);
  }
  // The client's own errors have no code.
  const message = error instanceof Error ? error.message : '';
  if (/does not support SSL/.test(message)) {
    return new Fault('refused', 'PostgreSQL does not offer TLS. Turn it on, or set tls: false.');
  }
  if (/Connection terminated|not queryable|timeout/.test(message)) {
    return new Fault('unavailable', 'The connection to PostgreSQL was lost, or it did not answer.');
  }
  return fault;
}
