// What a customer is handed. It names no account, resource, store or key. Times are ISO 8601, in UTC.

/** All the resources that have one description. Replicas are not counted again. */
export type Category = {
  readonly description: string;
  /** `excepted` if that holds for any of its resources: an entry of `kept` then says why. */
  readonly result: 'absent' | 'anonymised' | 'excepted';
  readonly deleted: number;
  readonly anonymised?: number;
  readonly shared?: number;
};

/** All the stores of one sort. */
export type SearchedStores = {
  readonly description: string;
  readonly stores: number;
  /** How many of them were read whole. */
  readonly searched: number;
  /** What those searches left out. */
  readonly leftOut: readonly string[];
  /** Why the others were not searched. */
  readonly notSearchedBecause: readonly string[];
  /** Some ids were sought only in fields that are named for them. */
  readonly onlyWhereNamed?: true;
};

/** Something that stays, or that could not be checked. */
export type Kept = {
  readonly what: string;
  readonly why: string;
  /** The issuer's own words for what protects it, unless they name something internal. */
  readonly safeguard?: string;
  /** Without it, there is no end date. */
  readonly until?: string;
  /** It had not been seen to end by `until`. */
  readonly overdue?: true;
  /** Positions in `categories`, from 0. */
  readonly categories: readonly number[];
};

export type CustomerCertificate = {
  readonly format: 1;
  readonly audience: 'customer';
  /** This and `serial` are those of the full certificate. */
  readonly deletionJobId: string;
  readonly serial: number;
  /** The fingerprint of the full certificate that it was issued with. */
  readonly fullCertificate: string;
  readonly issuer?: { readonly name: string; readonly contact: string };
  readonly reference?: string;
  readonly issuedAt: string;
  readonly acceptedAt: string;
  readonly verifiedAt: string;
  readonly categories: readonly Category[];
  readonly searches: readonly SearchedStores[];
  readonly kept: readonly Kept[];
};
