import { CatalogError, checkCatalog } from '../../catalog/check.js';
import type { CatalogDocument } from '../../catalog/document.js';
import { formatProblem } from '../../catalog/problems.js';
import type { TenantIdFormat } from '../../core/tenant-id.js';
import type { Rule } from '../../stores/coverage/items.js';
import type { CommonConfig } from '../../stores/kind.js';
import { mapTemplate } from '../../stores/shared/template.js';
import type { DraftContext, DraftResource, Keys, Names } from '../draft.js';
import type { KeyStore } from './store.js';

/** What a resource is called until it is added. */
const TRIAL = 'it';
const NAMING_FIELDS = /^(?:prefix|key|partitionKey|sortKey|attribute)/;

function configOf({ connection, keys }: Pick<DraftResource, 'connection' | 'keys'>): CommonConfig {
  return JSON.parse(JSON.stringify({ ...connection?.keys, ...keys }));
}

export function trialRules(store: KeyStore, keys: Keys): Rule[] {
  return store.rulesOf(TRIAL, configOf({ connection: store.connection, keys }));
}

/** The store's name, and the last words of the locator's fixed text: `uploads-thumbs`. */
export function nameFor({ label }: KeyStore, keys: Keys): string {
  const texts = Object.entries(keys).flatMap(([field, value]) => (NAMING_FIELDS.test(field) ? String(value) : []));
  const fixed = texts.map((text) => mapTemplate(text, String, () => ' ')).join(' ');
  return [
    label.slice(0, 36).replace(/[-_.*]+$/, ''),
    ...(fixed.toLowerCase().match(/[a-z][a-z\d]*/g) ?? []).slice(-2),
  ].join('-');
}

/** The catalog as it grows. Nothing goes in that `validate` would refuse. */
export class Resources {
  readonly added: DraftResource[] = [];
  readonly configs: Record<string, CommonConfig>;
  readonly names: Names;
  private readonly rest: Pick<CatalogDocument, 'noTenantData'> & { readonly policy: object };
  /** Those that the catalog has without any of this draft, such as having no resource. */
  private readonly known: ReadonlySet<string>;

  constructor({ existing, names }: DraftContext, earlier: readonly DraftResource[], tenantIds: TenantIdFormat) {
    this.names = names;
    this.configs = {
      ...existing?.resources,
      ...Object.fromEntries(earlier.map((each) => [each.name, configOf(each)])),
    };
    this.rest = {
      policy: { gracePeriod: '30d', auditRetention: '2y', tenantIds },
      noTenantData: existing?.noTenantData,
    };
    this.known = new Set(this.problemsWith({}));
  }

  /** Why the catalog could not have this resource too. */
  problemWith(resource: Pick<DraftResource, 'connection' | 'keys'>): string | undefined {
    const problem = this.problemsWith({ [TRIAL]: configOf(resource) }).find((each) => !this.known.has(each));
    return problem?.replace(`resources.${TRIAL}.`, 'its ');
  }

  add(wanted: string, resource: Omit<DraftResource, 'name'>): { readonly name: string; readonly config: CommonConfig } {
    const name = this.names.take(wanted === TRIAL ? 'data' : wanted);
    const config = configOf(resource);
    this.added.push({ ...resource, name });
    this.configs[name] = config;
    return { name, config };
  }

  /** Returns its rules. */
  addTo(store: KeyStore, keys: Keys, evidence: string): Rule[] {
    const { name, config } = this.add(nameFor(store, keys), { connection: store.connection, keys, evidence });
    return store.rulesOf(name, config);
  }

  private problemsWith(more: Readonly<Record<string, CommonConfig>>): string[] {
    try {
      checkCatalog({ ...this.rest, resources: { ...this.configs, ...more } });
      return [];
    } catch (error) {
      if (!(error instanceof CatalogError)) throw error;
      return error.problems.map(formatProblem);
    }
  }
}
