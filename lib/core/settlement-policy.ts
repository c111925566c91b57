/** The catalog's `settlement` block, resolved. It lives here because catalog and settlement do not import each other. */
export interface SettlementPolicy {
  /** As written: a whole number of s, min or h that divides a day, or of calendar d or mo in `timeZone`. */
  readonly period: string;
  readonly timeZone: string;
  readonly retentionMs: number;
  /** Minor units as decimal strings, by currency code. */
  readonly minimumPayout: Readonly<Record<string, string>>;
  /** The same. A larger payout waits for a person. A currency that is not listed has no limit. */
  readonly approveAbove?: Readonly<Record<string, string>>;
  /** The user's Lambda function. Without one, payouts are announced as events. */
  readonly provider?: {
    readonly function: string;
    /** How long the provider honours an idempotency key. */
    readonly keyLifetimeMs: number;
  };
  readonly shards: number;
}

/** Work is indexed in this many buckets, which the shards share out. Changing it would strand stored records. */
export const SETTLEMENT_BUCKETS = 16;
