import { checkCatalog } from '../../lib/catalog/check.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { APPROVE_ABOVE, MINUTE, SCAN_INTERVAL_MS, SECRET } from './units.js';

/** Ids that differ only by a suffix or by letter case. The last never closes. */
export const TENANTS = [`${SECRET}acme`, `${SECRET}acme-2`, `${SECRET}ACME`];
/** Neither has any data. The first is always protected, and the second is only ever given wrong aliases. */
export const [OWN_ACCOUNT, STRANGER] = [`${SECRET}internal`, `${SECRET}globex`];
export const aliasOf = (tenant) => `${tenant}.crm`;

const retain = { approvedBy: 'finance', inaccessibleBecause: 'Only tax can read it.' };

/** A place's name is that of its target. `archive` is written to from the start, and catalogued only by a redeploy. */
export const PLACES = {
  rows: { prefix: '{tenant}/' },
  'rows@rows-dr': { prefix: '{tenant}/', replicaOf: 'rows' },
  search: { prefix: '{tenant}/', derivedFrom: ['rows'] },
  cache: { prefix: '{alias.crm}/', derivedFrom: ['rows'], onReturn: 'erase' },
  invoices: { prefix: '{tenant}/{generation}/', retain },
  contracts: { prefix: '{tenant}/', retain },
  archive: { prefix: '{tenant}/' },
};

const table = (name, fields) => ({
  kind: 'postgres',
  secret: 'eraser',
  verifySecret: 'reader',
  table: `public.${name}`,
  ...fields,
});
const bucket = (name, fields) => ({ kind: 's3', bucket: name, ...fields });

/** The places that `LinkedData` fills: one database, and the objects that its rows name. */
export const LINKED = {
  members: table('members', { column: 'org_id' }),
  users: table('users', { column: 'id', value: '{members.user_id}' }),
  sessions: table('sessions', { through: 'users' }),
  avatars: bucket('avatars', { key: '{users.avatar}' }),
  profiles: bucket('profiles', { key: '{members.user_id}' }),
  projects: table('projects', { column: 'org_id' }),
  attachments: table('attachments', {
    anyOf: [
      { column: 'project_id', value: '{projects.id}' },
      { column: 'parent_id', value: '{attachments.id}' },
    ],
    after: ['files'],
  }),
  files: bucket('files', { key: '{attachments.blob}' }),
  thumbnails: bucket('thumbnails', { key: '{attachments.blob}' }),
  media: bucket('media', { prefix: '{projects.slug}/' }),
  receipts: bucket('receipts', { key: '{generation}/{projects.id}', retain }),
};

/** Foreign keys, which only the database knows. */
export const REFERENCED_BY = { users: ['members', 'sessions'], projects: ['attachments'] };
/** What `after` must mean, given those. */
const ERASED_AFTER = { attachments: ['files'], projects: ['files'] };
/** Like `archive`, each of these joins the catalog at a redeploy, if the place that it is listed under is there. */
const ADDED_BESIDE = { members: 'profiles', files: 'thumbnails' };

export const isRetained = (place) => (PLACES[place] ?? LINKED[place]).retain !== undefined;

const PLAIN_LAYOUTS = [
  ['rows'],
  ['rows', 'rows@rows-dr'],
  ['rows', 'search'],
  ['rows', 'cache'],
  ['rows', 'invoices'],
  ['rows', 'contracts'],
  ['rows', 'search', 'cache'],
];
const LINKED_LAYOUTS = [
  ['rows', 'members', 'users', 'sessions'],
  ['rows', 'members', 'users', 'avatars'],
  ['rows', 'projects', 'attachments', 'files'],
  ['rows', 'projects', 'media', 'receipts'],
];
export const LAYOUTS = [...PLAIN_LAYOUTS, ...LINKED_LAYOUTS];
export const FIRST_LINKED_LAYOUT = PLAIN_LAYOUTS.length;

/** In minutes. */
const WAITS = [
  { grace: 0, freeze: 0, quiet: 0, rechecks: [], audit: 60, starts: 20 },
  { grace: 2, freeze: 0, quiet: 1, rechecks: [10], audit: 1_000_000, starts: 1 },
  { grace: 0, freeze: 16, quiet: 1, rechecks: [45], audit: 1_000_000, starts: 20 },
  { grace: 0, freeze: 1, quiet: 1, rechecks: [5, 24 * 60], audit: 1_000_000, starts: 20 },
  // So close that one re-check can still be running when the next comes due.
  { grace: 0, freeze: 0, quiet: 0, rechecks: [1, 3], audit: 1_000_000, starts: 20 },
];

export const SETTLEMENTS = [
  { period: '10min', provider: { function: 'pay', keyMinutes: 24 * 60 } },
  { period: '10min', provider: { function: 'pay', keyMinutes: 35 }, minimumPayout: { USD: '400' } },
  { period: '15min', provider: { function: 'pay-once', keyMinutes: 0 } },
  { period: '1h', provider: { function: 'pay-other', keyMinutes: 120 }, shards: 2 },
  { period: '5min' },
];

/** The `ratePerSecond` of `rows`, where it has one. */
const RATE = 3;

function resourcesOf(places, retainMinutes, paced) {
  const resources = {};
  for (const name of places) {
    const { replicaOf, ...fields } = PLACES[name] ?? LINKED[name];
    if (fields.retain) fields.retain = { ...fields.retain, for: `${retainMinutes}min` };
    if (paced && name === 'rows') fields.ratePerSecond = RATE;
    if (replicaOf) resources[replicaOf].replicas = [{ bucket: name.split('@')[1] }];
    else resources[name] = LINKED[name] ? fields : bucket(name, fields);
  }
  return resources;
}

/** How long the backups of `rows` are kept, where there are any. */
export const BACKUP_MINUTES = 10;

function exceptionFor({ kind, minutes }) {
  const reasons = { approvedBy: 'privacy', inaccessibleBecause: 'Only operations can restore it.' };
  return { kind, covers: ['rows'], retention: `${minutes}min`, ...reasons };
}

/** A run deploys at most one of these, and never rolls it back. */
export const STRICTER = ['retain', 'grace', 'removal'];
const LONGER_BY_MINUTES = 6;

function describe({ layout, waits, settlement, archive, protects, stricter, exception, ...choices }) {
  const retainMinutes = choices.retainMinutes + (stricter === 'retain' ? LONGER_BY_MINUTES : 0);
  const removes = stricter === 'removal' && layout < FIRST_LINKED_LAYOUT && LAYOUTS[layout].length > 1;
  const added = ['archive', ...LAYOUTS[layout].flatMap((place) => ADDED_BESIDE[place] ?? [])];
  const places = [...LAYOUTS[layout].slice(0, removes ? -1 : undefined), ...(archive ? added : [])];
  const { freeze, quiet, rechecks, audit } = WAITS[waits];
  const starts = choices.runaway ? 1 : WAITS[waits].starts;
  const grace = WAITS[waits].grace + (stricter === 'grace' ? freeze + LONGER_BY_MINUTES : 0);
  const { provider, ...periods } = SETTLEMENTS[settlement];
  const document = {
    policy: {
      gracePeriod: `${grace}min`,
      freezeWait: `${freeze}min`,
      quietPeriod: `${quiet}min`,
      scanInterval: `${SCAN_INTERVAL_MS / MINUTE}min`,
      rechecks: rechecks.map((minutes) => `${minutes}min`),
      auditRetention: `${audit}min`,
      maxStartsPerHour: starts,
      protectedTenants: protects ? [OWN_ACCOUNT, TENANTS[0]] : [OWN_ACCOUNT],
    },
    resources: resourcesOf(places, retainMinutes, choices.paced),
    ...(exception && { exceptions: { nightly: exceptionFor(exception) } }),
    settlement: {
      ...periods,
      approveAbove: { USD: String(APPROVE_ABOVE) },
      retention: '7y',
      ...(provider && { provider: { function: provider.function, keyLifetime: `${provider.keyMinutes}min` } }),
    },
  };
  return {
    catalog: resolveCatalog(checkCatalog(document)),
    // What the catalog means, for the checker.
    places,
    linked: places.filter((name) => LINKED[name] && LINKED[name].column !== 'org_id'),
    rates: choices.paced ? { rows: RATE, 'rows@rows-dr': RATE } : {},
    neverCloses: [OWN_ACCOUNT],
    erasedAfter: ERASED_AFTER,
    retainedMs: Object.fromEntries(places.map((name) => [name, isRetained(name) ? retainMinutes * MINUTE : 0])),
    retainMs: retainMinutes * MINUTE,
    backupsMs: exception && exception.minutes * MINUTE,
    waitMs: Math.max(grace, freeze) * MINUTE,
    maxStarts: starts,
    freezeMs: freeze * MINUTE,
    quietMs: quiet * MINUTE,
    rechecksMs: rechecks.map((minutes) => minutes * MINUTE),
    keyLifetimeMs: (provider?.keyMinutes ?? 0) * MINUTE,
  };
}

/** Shared by all runs, because resolving takes longer than a run. Catalogs never change. */
const releases = new Map();

export function releaseOf(choices) {
  const key = JSON.stringify(choices);
  if (!releases.has(key)) releases.set(key, { choices, ...describe(choices) });
  return releases.get(key);
}
