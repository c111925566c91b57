import type { Target } from '../../../catalog/catalog.js';
import { toFault } from '../../../core/classify.js';
import type { Json } from '../../../core/json.js';
import { idProblem } from '../../../core/tenant-id.js';
import type { Doubt, Drift, Suspicion } from '../../../stores/coverage/coverage.js';
import { kindOf } from '../../../stores/kinds.js';
import type { Values } from '../../../stores/links.js';
import { parseTemplate } from '../../../stores/shared/template.js';
import { usesOf } from '../../model/links.js';
import type { OpenInspector, OpenLinkReader, StoreRequest } from '../../ports.js';

export interface DoubtDeps {
  readonly openInspector: OpenInspector;
  readonly openLinkReader: OpenLinkReader;
}

/** How far the doubts of one scan have been settled. */
export type Inquiry = {
  readonly open: readonly Suspicion[];
  readonly upheld: readonly Drift[];
  /** For the first open suspicion: the cursor in its first doubt's source, and the values that have been found named. */
  readonly from?: Json;
  readonly named?: readonly string[];
  /** The answers to whether an id is a tenant's. */
  readonly tenants: Readonly<Record<string, boolean>>;
};

/** Past these bounds an id counts as no tenant's, so the finding stands. */
const MAX_IDS_ASKED = 40;
const MAX_TARGETS_ASKED = 12;

function valuesOf(list: readonly string[]): Values {
  const sorted = list.toSorted();
  const set = new Set(list);
  return {
    async page(after, limit) {
      const rest = sorted.filter((value) => after === undefined || value > after);
      return { values: rest.slice(0, limit), next: rest.length > limit ? rest[limit - 1] : undefined };
    },
    has: async (values) => new Set(values.filter((value) => set.has(value))),
  };
}

/** Those that the tenant's id alone finds, a few from each store. */
function directTargets({ catalog }: StoreRequest): Target[] {
  const direct = catalog.targets.filter(({ resource, config, opaque, anonymises, place }) => {
    const parts = kindOf(config)
      .locators(config)
      .flatMap((locator) => [locator, ...(locator.and ?? [])])
      .flatMap(({ template }) => parseTemplate(template));
    const isById = parts.some(({ type }) => type === 'tenant') && !parts.some(({ type }) => type === 'alias');
    return isById && !opaque && !anonymises && !place.replica && usesOf(catalog, resource).length === 0;
  });
  // A database's parents are erased last, and are the likeliest to have a row for every tenant.
  const rank = (target: Target): number =>
    direct
      .filter(({ store }) => store === target.store)
      .toReversed()
      .indexOf(target);
  return direct.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_TARGETS_ASKED);
}

/** A store that refuses to answer excuses nothing. Its own inspection says why it refused. */
function unlessRefused<Answer>(otherwise: Answer): (error: unknown) => Answer {
  return (error) => {
    if (toFault(error).retryable) throw error;
    return otherwise;
  };
}

/** Puts to other stores the questions that a scan could not answer, one bounded step at a time. */
export class Doubts {
  private readonly deps: DoubtDeps;
  private readonly request: StoreRequest;

  constructor(deps: DoubtDeps, request: StoreRequest) {
    this.deps = deps;
    this.request = request;
  }

  async step(inquiry: Inquiry, signal: AbortSignal): Promise<Inquiry> {
    const { upheld, tenants } = inquiry;
    const [{ unless: [doubt, ...later] = [], ...finding }, ...open] = inquiry.open as [Suspicion, ...Suspicion[]];
    if (!doubt) return { open, upheld: [...upheld, finding], tenants };
    const { answer, ...learnt } = await ('tenants' in doubt
      ? this.isTenant(doubt, inquiry, signal)
      : this.isNamed(doubt, inquiry, signal));
    const known = { ...inquiry, ...learnt };
    if (answer === undefined) return known;
    if (answer || later.length === 0) {
      return { open, upheld: answer ? upheld : [...upheld, finding], tenants: known.tenants };
    }
    return { ...known, from: undefined, open: [{ ...finding, unless: later }, ...open] };
  }

  private async isNamed(
    doubt: Extract<Doubt, { named: string }>,
    { from, named = [] }: Inquiry,
    signal: AbortSignal,
  ): Promise<Partial<Inquiry> & { answer?: boolean }> {
    const { catalog } = this.request;
    const use = usesOf(catalog, doubt.resource).find(({ way }) => way === doubt.way);
    const link = catalog.links.find(({ id }) => id === use?.link);
    const target = catalog.targets.find(({ resource }) => resource === link?.resource);
    if (!link || !target) return { answer: false };
    const reader = this.deps.openLinkReader({ ...this.request, target, targets: [target] });
    const { values, next } = await reader
      .heldByOthers(link, valuesOf(doubt.values), from, signal)
      .catch(unlessRefused({ values: [], next: undefined }))
      .finally(() => reader.close());
    // An item may fit several links, and any of them may name it.
    const seen = new Set([...named, ...values]);
    const found = doubt.values.filter((value) => seen.has(value));
    const isNamed = doubt.named === 'any' ? found.length > 0 : found.length === doubt.values.length;
    return {
      named: [...new Set([...named, ...found])],
      from: next,
      answer: isNamed || (next === undefined ? false : undefined),
    };
  }

  private async isTenant(
    { tenants: ids, besideSubject, elsewhere, orUnaskable }: Extract<Doubt, { tenants: unknown }>,
    { tenants }: Inquiry,
    signal: AbortSignal,
  ): Promise<Partial<Inquiry> & { answer?: boolean }> {
    const { catalog, subject } = this.request;
    const keyOf = (id: string): string => `${besideSubject ? 'beside' : elsewhere ? 'elsewhere' : 'any'} ${id}`;
    const { kind } = this.request.target.config;
    const asked = directTargets(this.request).filter(({ config }) => !elsewhere || config.kind !== kind);
    if (ids.some((id) => tenants[keyOf(id)]) || (orUnaskable && asked.length === 0)) return { answer: true };
    const id = ids.find((each) => !(keyOf(each) in tenants) && !idProblem(each, catalog.policy.tenantIds));
    if (id === undefined || Object.keys(tenants).length >= MAX_IDS_ASKED) return { answer: false };
    for (const target of asked) {
      const isFound =
        (await this.hasData(target, id, signal)) &&
        (!besideSubject || (await this.hasData(target, subject.tenantId, signal)));
      if (isFound) return { tenants: { ...tenants, [keyOf(id)]: true }, answer: true };
    }
    return { tenants: { ...tenants, [keyOf(id)]: false } };
  }

  /** It reads only the first few pages, so it waits for no shared scan. */
  private async hasData(target: Target, tenantId: string, signal: AbortSignal): Promise<boolean> {
    const subject = { ...this.request.subject, tenantId };
    const inspector = this.deps.openInspector({
      ...this.request,
      target,
      targets: [target],
      subject,
      scanFor: undefined,
    });
    const { status } = await inspector
      .inspect(undefined, signal, target.resource)
      .then((seen) => (seen.status === 'unfinished' ? inspector.inspect(seen.next, signal, target.resource) : seen))
      .catch(unlessRefused({ status: 'unverifiable' }))
      .finally(() => inspector.close());
    return status === 'present' || status === 'locked';
  }
}

/** One finding for each name. */
export function mergedByName(findings: readonly Drift[]): Drift[] {
  const byName = new Map<string, Drift>();
  for (const finding of findings) {
    const { count = 0, examples = [] } = finding;
    const first = byName.get(finding.match);
    const all = [...new Set([...(first?.examples ?? []), ...examples])].slice(0, 3);
    byName.set(finding.match, first ? { ...first, count: (first.count ?? 0) + count, examples: all } : finding);
  }
  return [...byName.values()];
}
