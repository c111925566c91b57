import type { Clock } from '../core/clock.js';
import { SECOND } from '../core/duration.js';
import { invalidField } from '../core/errors.js';
import type { TenantNames } from '../core/ports.js';
import { idProblem, type TenantIdFormat } from '../core/tenant-id.js';
import { ABSENT, type Condition, type Table, type Write } from '../table/table.js';
import { FIRST_GENERATION, readTenant, tenantKey } from './records.js';
import { type Folding, leading, listedSpellings, type Spelling } from './spellings.js';

const LONGEST_CACHE_MS = 5 * SECOND;
const REMEMBERED = 10_000;

export interface GuardDeps {
  readonly table: Pick<Table, 'get'>;
  readonly names: TenantNames;
  readonly clock: Clock;
  readonly policy: Folding & { readonly freezeWaitMs: number; readonly tenantIds: TenantIdFormat };
}

export interface OpenTenant {
  /** 1 until the id has been erased and reopened. It fills `{generation}` and `generationField`. */
  readonly generation: number;
}

/** The tenant is frozen or erased, or its id now belongs to another generation. Trying again will not help. */
export class TenantClosedError extends Error {
  override readonly name = 'TenantClosedError';
}

interface Reading {
  readonly askedAt: number;
  readonly askedAtMonotonic: number;
  readonly spelling: Promise<Spelling>;
}

function openIn(generation: number | undefined): Condition {
  const open = { equals: { format: 1, activeJobId: undefined, ...(generation && { generation }) } };
  return (generation ?? FIRST_GENERATION) === FIRST_GENERATION ? { anyOf: [ABSENT, open] } : open;
}

export class GuardCheck {
  private readonly deps: GuardDeps;
  private readonly cacheMs: number;
  private readonly readings = new Map<string, Reading>();

  constructor(deps: GuardDeps) {
    this.deps = deps;
    // Most of freezeWait must be left for the write that follows the check.
    this.cacheMs = Math.min(LONGEST_CACHE_MS, deps.policy.freezeWaitMs / 10);
  }

  async assertOpen(tenantId: string, generation?: number): Promise<OpenTenant> {
    this.checkArguments(tenantId, generation);
    const { tenant } = await this.read(tenantId);
    if (tenant.activeJobId) throw new TenantClosedError(`The tenant was closed by job ${tenant.activeJobId}.`);
    if (generation !== undefined && generation !== tenant.generation) {
      throw new TenantClosedError(`The tenant is in generation ${tenant.generation}, not ${generation}.`);
    }
    return { generation: tenant.generation };
  }

  async condition(tenantId: string, generation?: number): Promise<Write> {
    this.checkArguments(tenantId, generation);
    const { names, policy } = this.deps;
    // A condition is on one record, so with a fold it takes a reading to choose the spelling.
    const ref = policy.foldsIds ? (await this.read(tenantId)).ref : await names.refOf(tenantId);
    return { check: tenantKey(ref), if: openIn(generation) };
  }

  /** An id that no request could close would have no record, and so would pass for open. */
  private checkArguments(tenantId: unknown, generation: number | undefined): void {
    const problem = typeof tenantId === 'string' ? idProblem(tenantId, this.deps.policy.tenantIds) : 'must be a string';
    if (problem) throw invalidField('tenantId', problem);
    if (generation !== undefined && !(Number.isSafeInteger(generation) && generation >= FIRST_GENERATION)) {
      throw invalidField('generation', `must be a whole number from ${FIRST_GENERATION}`);
    }
  }

  /** On both clocks: the monotonic one may stand still while a process is suspended, and the other may be set back. */
  private isFresh({ askedAt, askedAtMonotonic }: Reading): boolean {
    const { clock } = this.deps;
    return Math.max(Math.abs(clock.now() - askedAt), clock.monotonic() - askedAtMonotonic) < this.cacheMs;
  }

  private async readAfresh(tenantId: string): Promise<Spelling> {
    const { names, table, policy } = this.deps;
    const ref = await names.refOf(tenantId);
    if (!policy.foldsIds) return { ref, tenant: readTenant(ref, await table.get(tenantKey(ref))) };
    return leading(await listedSpellings(table, [ref, await names.refOf(tenantId.toLowerCase())]));
  }

  private read(tenantId: string): Promise<Spelling> {
    const known = this.readings.get(tenantId);
    // safeguard: guard-expiry
    if (known && this.isFresh(known)) return known.spelling;

    const { clock } = this.deps;
    const reading: Reading = {
      askedAt: clock.now(),
      askedAtMonotonic: clock.monotonic(),
      spelling: this.readAfresh(tenantId),
    };
    reading.spelling.catch(() => this.readings.delete(tenantId));
    if (this.readings.size >= REMEMBERED) this.readings.clear();
    this.readings.set(tenantId, reading);
    return reading.spelling;
  }
}
