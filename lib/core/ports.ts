import type { Json, JsonObject } from './json.js';

// Every method here rejects on failure, and may have taken effect even so.

export const WORK_QUEUES = ['primary', 'derived', 'verify'] as const;
export type WorkQueue = (typeof WORK_QUEUES)[number];
export type QueueName = WorkQueue | 'coordinator';

/** A pointer to stored state. It may be lost, repeated or reordered. */
export interface WakeUp {
  readonly queue: QueueName;
  readonly jobId: string;
  /** The task's id, on a work queue. */
  readonly target?: string;
  /** The task needs a worker to itself. */
  readonly alone?: true;
  /** At most `MAX_DELAY_MS`. */
  readonly delayMs?: number;
}

export const MAX_DELAY_MS = 900_000;

export interface Queues {
  send(wakeUps: readonly WakeUp[]): Promise<void>;
  /** Puts each straight into its queue's dead-letter queue. */
  deadLetter(wakeUps: readonly WakeUp[]): Promise<void>;
}

export const EVENT_SOURCE = 'closeout';

export interface Announcement {
  readonly type: string;
  readonly detail: JsonObject;
}

export interface Events {
  publish(events: readonly Announcement[]): Promise<void>;
}

/** One Lambda function. */
export interface RemoteFunction {
  /** Waits for the result. An error in the function rejects with a `Fault` that does not quote it. */
  call(payload: Json, signal?: AbortSignal): Promise<unknown>;
  /** Starts it without waiting. */
  wake(payload: Json): Promise<void>;
}

/** The keyed hash by which durable records name a tenant: 64 hex digits. */
export type TenantRef = string;

export interface TenantNames {
  refOf(tenantId: string): Promise<TenantRef>;
}

export interface Cipher {
  seal(value: Json): string;
  open(sealed: string): Json;
  /** A keyed hash, in hex. Without the key, a guess at the text cannot be tested. */
  digest(text: string): string;
}

/** Envelope encryption. A key opens only for the `owner` that it was made for; dropping `wrapped` destroys it. */
export interface Vault {
  createKey(owner: string): Promise<{ readonly wrapped: string; readonly cipher: Cipher }>;
  openKey(owner: string, wrapped: string): Promise<Cipher>;
}

/** One ECDSA P-256 key. */
export interface Signer {
  /** DER, as SubjectPublicKeyInfo. */
  publicKey(): Promise<Uint8Array>;
  /** The ES256 signature of `text`, as a JWS writes it. */
  sign(text: string): Promise<string>;
}

/** Changes when the control table is replaced, as it is by a restore, though its contents do not. */
export type TableIdentity = () => Promise<string>;
