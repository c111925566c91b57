import type { Target } from '../../catalog/catalog.js';
import { toFault } from '../../core/classify.js';
import { Fault } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Search } from '../../stores/coverage/coverage.js';
import { kindOf } from '../../stores/kinds.js';
import type { Inspector, Inspection as Seen, Cursor as StoreCursor } from '../../stores/store.js';
import type { DriftFinding, Evidence, LinkState, Listing } from '../../tasks/evidence.js';
import type { Action } from '../../tasks/task.js';
import { linkProblem, usesOf } from '../model/links.js';
import { type Scan, scansOf } from '../model/scans.js';
import type { SeeBackups, StoreRequest } from '../ports.js';
import { searchFor } from './coverage/search.js';
import { type ScanDeps, StoreScan } from './coverage/store-scan.js';
import type { JobValues } from './links/values.js';
import type { Draft, Lister } from './scans/listing.js';

export interface InspectionDeps extends ScanDeps {
  readonly seeBackups: SeeBackups;
}

type Stage = 'describe' | 'inspect' | 'inspectFirstPage' | 'countShared' | 'drift' | 'coverage' | 'backups';
/** What an inspection that scans has gathered beside its own finding. */
type Beside = { readonly search?: Json; readonly draft?: Draft; readonly isPresent?: boolean };
export type StageCursor = { readonly stage: Stage; readonly from?: Json; readonly beside?: Beside };
type Findings = Partial<Evidence> & { readonly next?: Json; readonly beside?: Beside };

/** `check` is a survey for no tenant, which inspects at most one page to see that it can, and then accounts for the store. */
export type Depth = Exclude<Action, 'erase'> | 'check';

const STAGES: Record<Depth, readonly Stage[]> = {
  inspect: ['describe', 'inspect'],
  recheck: ['describe', 'inspect', 'backups'],
  survey: ['describe', 'inspect', 'countShared', 'drift', 'coverage', 'backups'],
  check: ['describe', 'inspectFirstPage', 'drift', 'coverage', 'backups'],
};
const MAX_DRIFT = 1000;

interface Step {
  readonly target: Target;
  readonly from: Json | undefined;
  readonly beside: Beside | undefined;
  readonly known: Evidence;
  readonly signal: AbortSignal;
}

function listed(drift: readonly DriftFinding[], { id }: Target): DriftFinding[] {
  if (drift.length <= MAX_DRIFT) return [...drift];
  // Otherwise ignoring or attesting every finding that is listed would pass over the rest unseen.
  const why = `The store of ${id} has ${drift.length - MAX_DRIFT} more findings than the ${MAX_DRIFT} that can be listed. Cover or declare these, and the rest will be shown.`;
  return [{ match: `more:${id}`, why, catalogNamesOnly: true }, ...drift.slice(0, MAX_DRIFT)];
}

/** What a job adds to its survey. */
export interface Progress {
  readonly hasErased: boolean;
  /** Whether the target has been attested, so that no task inspects it. */
  isLeftAlone(target: Target): boolean;
  /** Undefined if no eraser is going to want what a scan finds. */
  listerFor(target: Target): Lister | undefined;
}

/** One inspection of the targets in one store, in bounded pages. It changes nothing, not even in the control table. */
export class Inspection {
  private readonly deps: InspectionDeps;
  private readonly request: StoreRequest & { readonly links: JobValues };
  private readonly links: LinkState;
  private readonly stages: readonly Stage[];
  private readonly backupsByExceptions = new Map<string, Findings>();
  private readonly job: Progress | undefined;
  private readonly scans = new Map<Scan, StoreScan>();
  private readonly scanBy: ReadonlyMap<string | undefined, Scan>;
  private sharedInspector: Inspector | undefined;
  readonly inspector: Inspector;
  readonly depth: Depth;

  constructor(deps: InspectionDeps, request: Inspection['request'], links: LinkState, depth: Depth, job?: Progress) {
    this.job = job;
    const scans = scansOf(request.catalog, job?.isLeftAlone, request.targets);
    this.scanBy = new Map(scans.map((scan) => [scan.scanner?.id, scan]));
    this.deps = deps;
    this.request = request;
    this.links = links;
    this.depth = depth;
    this.inspector = deps.openInspector(request);
    const { describe } = this.inspector;
    this.stages = STAGES[depth].filter((stage) => stage !== (describe ? 'inspectFirstPage' : 'describe'));
  }

  /** No cursor comes back once the target is done. */
  async page(
    target: Target,
    cursor: StageCursor | undefined,
    known: Evidence,
    signal: AbortSignal,
  ): Promise<{ readonly cursor?: StageCursor; readonly evidence: Evidence }> {
    const { stage, from, beside: before } = cursor ?? { stage: this.stages[0] as Stage };
    const step = { target, from, beside: before, known, signal };
    const {
      next,
      beside = before,
      ...findings
    } = await this[stage](step).catch((error: unknown) => {
      const { errorClass, message, resource = target.resource } = toFault(error);
      throw new Fault(errorClass, message, resource);
    });
    const evidence = { ...known, ...findings };
    if (next !== undefined) return { cursor: { stage, from: next, beside }, evidence };
    const later = this.stages.slice(this.stages.indexOf(stage) + 1);
    if (evidence.lastFinding?.status !== 'unverifiable')
      return { cursor: later[0] && { stage: later[0], beside }, evidence };
    // A store that describes itself can still say what the catalog lacks, which is often the cause.
    if (this.inspector.describe && later.includes('drift')) return { cursor: { stage: 'drift' }, evidence };
    return { evidence: { ...evidence, unproven: undefined, searched: undefined, drift: findings.drift } };
  }

  async close(): Promise<void> {
    await Promise.all([
      this.inspector.close(),
      this.sharedInspector?.close(),
      ...[...this.scans.values()].map((scan) => scan.close()),
    ]);
  }

  private unverifiable(why: string): Findings {
    return { lastFinding: { status: 'unverifiable', why }, lastCheckedAt: this.deps.clock.now() };
  }

  private async describe({ target, known: { lastFinding }, signal }: Step): Promise<Findings> {
    const { problem, referencedBy = [] } = (await this.inspector.describe?.(signal, target.resource)) ?? {};
    return {
      referencedBy: referencedBy.length > 0 ? referencedBy : undefined,
      lastFinding: lastFinding?.status === 'unverifiable' ? undefined : lastFinding,
      ...(problem && this.unverifiable(problem)),
    };
  }

  private async inspect(step: Step): Promise<Findings> {
    const { from, signal } = step;
    const { resource } = step.target;
    // safeguard: unreadable-links
    const problem = linkProblem(this.request.catalog, this.links, resource);
    if (problem) return this.unverifiable(problem);
    const { listed, ...seen } = await this.inspector.inspect(from, signal, resource);
    if (listed && this.job) return this.scanned(step, seen, listed, this.job.listerFor(step.target));
    return seen.status === 'unfinished' ? { next: seen.next } : { ...this.found(step, seen), listing: undefined };
  }

  /** An inspection that scans goes on to the end. It lists for the eraser, and the search takes the same pages. */
  private async scanned(
    step: Step,
    seen: Seen,
    listed: readonly string[],
    list: Lister | undefined,
  ): Promise<Findings> {
    const { target, beside: before = {}, signal } = step;
    const scan = this.stages.includes('coverage') ? this.scanBy.get(target.id) : undefined;
    const search = scan && (await this.storeScan(scan).read(before.search, signal));
    const next = 'next' in seen ? seen.next : undefined;
    const draft = await list?.(before.draft, listed, next === undefined);
    // safeguard: earlier-pages
    const isPresent = before.isPresent || seen.status === 'present';
    if (next !== undefined) return { next, beside: { search, draft, isPresent }, scanned: search?.reads };
    const { pending: _, ...listing } = draft ?? {};
    const found = this.found(step, isPresent ? { status: 'present', count: 1 } : { status: 'absent' });
    return { ...found, listing: draft && (listing as Listing), beside: { search } };
  }

  private found({ target: { resource }, known }: Step, seen: Exclude<Seen, { status: 'unfinished' }>): Findings {
    const now = this.deps.clock.now();
    const present = seen.status === 'present';
    return {
      lastSeen: (present && seen.lastSeen) || known.lastSeen,
      // A present finding's cursor holds raw keys, so it is not kept.
      lastFinding: present ? { status: 'present' } : seen,
      lastCheckedAt: now,
      emptySince:
        present || seen.status === 'locked'
          ? undefined
          : (known.emptySince ?? (seen.status === 'absent' ? now : undefined)),
      ...this.toBeListed(resource, known, present ? seen.count : 0),
    };
  }

  /** What the eraser of an opaque target must go on to list. Once erasing has begun, a lower count excuses nothing. */
  private toBeListed(resource: string, { requestedAt, unlisted = 0 }: Evidence, count: number): Findings {
    const { catalog, target } = this.request;
    if (this.depth !== 'survey') return {};
    // Linked values are sealed, so such a function needs nothing else to find its items. Retained items may expire.
    if (!target.opaque || target.config.retain || usesOf(catalog, resource).length > 0) return {};
    return { unlisted: Math.max(count, requestedAt === undefined ? 0 : unlisted) || undefined };
  }

  private async inspectFirstPage(step: Step): Promise<Findings> {
    return { ...(await this.inspect(step)), next: undefined };
  }

  private async countShared({ target: { resource, config }, from, signal }: Step): Promise<Findings> {
    const places = usesOf(this.request.catalog, resource).flatMap(({ place }) => place ?? []);
    const mayHave = this.inspector.countShared ? places.length > 0 : places.some((place) => this.links.shared[place]);
    if (!mayHave && !kindOf(config).sharesItems) return { shared: undefined };
    const { cursor, counted } = (from ?? { counted: 0 }) as { cursor?: StoreCursor; counted: number };
    const { count, next } = await (this.inspector.countShared?.(cursor, signal, resource) ??
      this.inspectShared(cursor, signal, resource));
    return next === undefined
      ? { shared: counted + count || undefined }
      : { next: { cursor: next, counted: counted + count } };
  }

  private async inspectShared(
    cursor: StoreCursor | undefined,
    signal: AbortSignal,
    resource: string,
  ): Promise<{ readonly count: number; readonly next?: StoreCursor }> {
    this.sharedInspector ??= this.deps.openInspector({ ...this.request, links: this.request.links.sharedAsOwn() });
    const seen = await this.sharedInspector.inspect(cursor, signal, resource);
    return { count: 'count' in seen ? seen.count : 0, next: 'next' in seen ? seen.next : undefined };
  }

  /** The findings are the whole store's, and are kept with its last target. */
  private async drift({ target, from, signal }: Step): Promise<Findings> {
    const isLast = target.id === this.request.targets.at(-1)?.id;
    if (!isLast) return { drift: undefined };
    const found = await this.inspector.drift(signal, from);
    return 'next' in found ? found : { drift: listed(found, target) };
  }

  private async coverage({ target, from, beside, known, signal }: Step): Promise<Findings> {
    const none = { searched: undefined, scanned: undefined, unproven: undefined, beside: {} };
    const scan = this.scanBy.get(target.id);
    if (!scan) return none;
    const { drift, ...outcome } = await this.storeScan(scan).page(from ?? beside?.search, signal);
    return { ...none, ...outcome, ...(drift && { drift: [...(known.drift ?? []), ...drift] }) };
  }

  private storeScan(scan: Scan): StoreScan {
    const { catalog, subject, links } = this.request;
    const search = (): Search =>
      searchFor(catalog, this.depth === 'check' ? undefined : subject, links, this.job?.hasErased ?? false);
    const open = this.scans.get(scan) ?? new StoreScan(this.deps, this.request, scan, search());
    this.scans.set(scan, open);
    return open;
  }

  /** The targets of one store have the same backups, and differ only in the exceptions that cover them. */
  private async backups({ target, signal }: Step): Promise<Findings> {
    const covering = Object.entries(this.request.catalog.exceptions)
      .filter(([, { covers }]) => covers.includes(target.resource))
      .map(([name]) => name)
      .join();
    const findings = this.backupsByExceptions.get(covering) ?? {
      backupsSeenAt: this.deps.clock.now(),
      backups: await this.deps.seeBackups({ ...this.request, target }, signal),
    };
    this.backupsByExceptions.set(covering, findings);
    return findings;
  }
}
