import { ConnectionTimeoutError, ErrorReply, SocketTimeoutError } from '@redis/client';
import { toFault } from '../../core/classify.js';
import { type ErrorClass, Fault } from '../../core/errors.js';

// A reply may quote keys, so only these texts are ever repeated.
const REPLIES: readonly (readonly [RegExp, ErrorClass, string])[] = [
  [/^(WRONGPASS|ERR invalid password)/, 'credentials-expired', 'refused the password or token'],
  [/^NOAUTH/, 'access-denied', 'needs a password. Set secret and verifySecret, or auth: iam'],
  [/^NOPERM/, 'access-denied', "denied a command or a key. Widen the user's ACL"],
  [/^DENIED/, 'access-denied', 'is in protected mode'],
  [/^ERR.*(AUTH.*without any password|no password is set)/, 'refused', 'has no password. Remove the secrets'],
  [/^ERR (DB index|SELECT is not allowed)/, 'refused', 'has no database of that number. Correct url'],
  [/^ERR unknown (sub)?command/, 'refused', 'lacks a command that is needed; it may be a proxy'],
  [/^(ERR max number of clients|OOM)/, 'throttled', 'is out of connections or memory'],
  [/^(MOVED|ASK|TRYAGAIN|READONLY|UNBLOCKED)/, 'unavailable', 'has handed keys over to another server'],
  [/^WRONGTYPE/, 'unavailable', 'has a key that changed its type while it was in use'],
  [/^(CLUSTERDOWN|MASTERDOWN|LOADING|BUSY|NOREPLICAS|MISCONF)/, 'unavailable', 'is not serving requests'],
];

/** The client's errors have no codes, so `toFault` could not tell them apart. */
export function faultOf(error: unknown, server: string): Fault {
  const fault = (errorClass: ErrorClass, what: string): Fault => new Fault(errorClass, `Redis at ${server} ${what}.`);
  if (error instanceof ErrorReply) {
    const known = REPLIES.find(([pattern]) => pattern.test(error.message));
    return known ? fault(known[1], known[2]) : fault('unexpected', 'answered with an error');
  }
  if (error instanceof ConnectionTimeoutError || error instanceof SocketTimeoutError) {
    return fault('timeout', 'did not answer. Check the network path, and whether it expects TLS');
  }
  const { message: code } = toFault(error);
  return /CERT|UNABLE_TO_VERIFY/.test(code)
    ? fault('refused', `has a certificate that is not trusted (${code}). Correct url or ca`)
    : fault('unavailable', `could not be reached, or closed the connection (${code})`);
}
