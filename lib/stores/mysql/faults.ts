import { toFault } from '../../core/classify.js';
import { type ErrorClass, Fault } from '../../core/errors.js';
import { Unverifiable } from '../store.js';

const DENIED = [1044, 1142, 1143, 1227, 1370];
const DEADLOCKED = [1213, 1020];
const REFERENCED = [1451, 1217, 3730];
const MISFITS = [1264, 1265, 1292, 1366, 1406, 1525, 3140, 3141];

const BY_NUMBER: readonly (readonly [readonly number[], ErrorClass, string])[] = [
  [
    [1045, 1698, 1820, 1862],
    'credentials-expired',
    "refused the secret's user name or password, or a login without TLS",
  ],
  [
    [1129, 1130, 3118, 3159, 4151],
    'access-denied',
    'does not let this login connect. Check its host, its lock and tls',
  ],
  [DENIED, 'access-denied', 'denied the login a privilege. The eraser needs DELETE and UPDATE, or DROP under schema'],
  [[1205], 'throttled', 'kept a row or table locked for another session'],
  [[1040, 1203, 1226], 'throttled', 'has no connection to spare'],
  [[1317, 1969, 3024], 'timeout', 'cancelled a slow statement. Index the tenant column and the linked columns'],
  [[1290, 1792, 1836], 'unavailable', 'is read-only. Unless it is failing over, point secret at the writer'],
  [DEADLOCKED, 'unavailable', 'rolled back a transaction that conflicted with another'],
  [[1047, 1049, 1053, 1054, 1114, 1146, 1176, 1412, 1927, 4031], 'unavailable', 'could not finish the request'],
  [REFERENCED, 'refused', 'kept what a table that this login cannot see refers to. Grant both logins SELECT on it'],
  [[1048, 1062, 1442, 1452, 1644, 3819, 4025], 'refused', 'refused the change in a constraint or a trigger'],
  [[1153], 'refused', 'refused a long statement. Raise max_allowed_packet to 64 MB or more'],
  [[1665], 'refused', 'cannot log this change as a statement. Set binlog_format to ROW or MIXED'],
];

/** 0 unless the server sent the error. */
export function errorNumberOf(error: unknown): number {
  return error instanceof Error && 'sqlState' in error && 'errno' in error ? Number(error.errno) : 0;
}

export function isDenied(error: unknown): boolean {
  return DENIED.includes(errorNumberOf(error));
}

/** A foreign key forbids the delete, or its cascade is over 15 rows deep. */
export function isKeptByReference(error: unknown): boolean {
  return [...REFERENCED, 1296, 3008].includes(errorNumberOf(error));
}

export function isConflict(error: unknown): boolean {
  return DEADLOCKED.includes(errorNumberOf(error));
}

/** Only the error's number is kept, because MySQL's messages quote values. */
export function mysqlFault(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const number = errorNumberOf(error);
  if (MISFITS.includes(number)) {
    return new Unverifiable(`A value in where or set does not fit its column's type (error ${number}). Correct it.`);
  }
  if (number > 0) {
    // A trigger may signal any number, but keeps the state for errors that users define.
    const known = Object(error).sqlState === '45000' ? 1644 : number;
    const [, errorClass = 'unexpected', what = 'failed'] = BY_NUMBER.find(([numbers]) => numbers.includes(known)) ?? [];
    return new Fault(errorClass, `MySQL ${what} (error ${number}).`);
  }
  const { code, fatal } = Object(error) as { code?: string; fatal?: boolean };
  if (code === 'HANDSHAKE_NO_SSL_SUPPORT') {
    return new Fault('refused', 'MySQL does not offer TLS. Turn it on, or set tls: false.');
  }
  if (code === 'HANDSHAKE_SSL_ERROR' && /certificate|altnames/i.test(String(error))) {
    return new Fault('refused', "The certificate of the secret's host could not be verified.");
  }
  const fault = toFault(error);
  const isLost = fault.errorClass === 'unexpected' && (fatal || code?.startsWith('PROTOCOL_'));
  return isLost ? new Fault('unavailable', 'The connection to MySQL was lost, or it did not answer.') : fault;
}
