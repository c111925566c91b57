import { SECOND } from '../../core/duration.js';
import type { Coverage, Search } from '../coverage/coverage.js';
import type { ItemSource } from '../coverage/items.js';
import { scanItems } from '../coverage/scan.js';
import { ifWithheld, requirePermit, Withheld } from '../shared/permit.js';
import { watchUnanswered } from '../shared/unanswered.js';
import { asInspection } from '../shared/unverifiable.js';
import type { Drift, Driver, Erased, Eraser, Inspection, Inspector } from '../store.js';
import { FAMILIES, locatorOf, type NamedConfig, type NamedKindName } from './kind.js';
import { logGroupsService } from './log-groups.js';
import { parametersService } from './parameters.js';
import { secretsService } from './secrets.js';
import { type Position, Selection } from './selection.js';
import { type Context, listFrom, type Named, type Service } from './service.js';
import { stacksService } from './stacks.js';

const SERVICES: Readonly<Record<NamedKindName, (context: Context) => Service>> = {
  secrets: secretsService,
  parameters: parametersService,
  'log-groups': logGroupsService,
  stack: stacksService,
};

/** `awaited` were deleted by the last page, and have yet to go. After them, it goes on from `later`. */
type EraseCursor =
  Position | { readonly awaited: readonly string[]; readonly polls: number; readonly later?: Position };
type InspectCursor = Position & { readonly recoverableUntil?: number };
type DriftCursor = { readonly token?: string; readonly found: readonly Drift[] };

const LARGEST_PAGE = 100;
const LONGEST_POLL_MS = 10 * SECOND;
const NOTHING: Erased = { deleted: 0, alreadyAbsent: 0 };

const isLive = ({ recoverableUntil }: Named): boolean => recoverableUntil === undefined;

function eraser(context: Context): Eraser {
  const service = SERVICES[context.config.kind](context);
  const selection = new Selection(context, service);
  const withDoubt = watchUnanswered(service.middlewareStack);
  requirePermit(service.middlewareStack, context.permit);

  async function erase(items: readonly Named[], signal: AbortSignal): Promise<Erased> {
    const found: boolean[] = [];
    for (const item of items) {
      const wasThere = await service.remove(item, signal).catch(ifWithheld(undefined));
      if (wasThere === undefined && found.length === 0) throw new Withheld();
      if (wasThere === undefined) break;
      found.push(wasThere);
    }
    const deleted = found.filter(Boolean).length;
    return withDoubt({ deleted, alreadyAbsent: found.length - deleted });
  }

  return {
    async list(cursor, limit, signal) {
      const from = (cursor ?? {}) as EraseCursor;
      if ('awaited' in from) {
        const [arn = '', ...rest] = from.awaited;
        await context.clock.sleep(Math.min(LONGEST_POLL_MS, 250 * 2 ** from.polls), signal);
        const awaited = (await service.hasGone?.(arn, signal)) ? rest : from.awaited;
        const next = awaited.length > 0 ? { ...from, awaited, polls: from.polls + 1 } : from.later;
        return { size: 0, next, erase: async () => NOTHING };
      }
      const { items, next: later } = await selection.page(from, Math.min(limit, LARGEST_PAGE), signal);
      const live = items.filter(isLive);
      const awaited = service.hasGone ? live.flatMap(({ arn }) => arn ?? []) : [];
      const next = awaited.length > 0 ? { awaited, polls: 0, later } : later;
      return { size: live.length, next, erase: (signal) => erase(live, signal) };
    },
    close: async () => service.close(),
  };
}

function inspector(context: Context): Inspector {
  const service = SERVICES[context.config.kind](context);
  const selection = new Selection(context, service);

  async function inspect(from: InspectCursor, signal: AbortSignal): Promise<Inspection> {
    const { items, next: position } = await selection.page(from, LARGEST_PAGE, signal);
    const recoverableUntil = Math.max(...[from, ...items].map((each) => each.recoverableUntil ?? 0)) || undefined;
    const next = position && { ...position, recoverableUntil };
    const count = items.filter(isLive).length;
    if (count > 0) return { status: 'present', count, next };
    return next ? { status: 'unfinished', next } : { status: 'absent', recoverableUntil };
  }

  async function drift({ token, found }: DriftCursor, signal: AbortSignal): ReturnType<Inspector['drift']> {
    const { retention } = service;
    if (!retention) return [];
    const { items, next } = await listFrom(retention, '', token, signal);
    const findings = new Map(found.map((each) => [each.match, each]));
    for (const item of await selection.located(items, signal)) {
      for (const each of await retention.findingsOf(item, signal)) findings.set(each.match, each);
    }
    return next ? { next: { token: next, found: [...findings.values()] } } : [...findings.values()];
  }

  return {
    inspect: (cursor, signal) => inspect((cursor ?? {}) as InspectCursor, signal).catch(asInspection),
    drift: (signal, cursor) => drift((cursor ?? { found: [] }) as DriftCursor, signal),
    close: async () => service.close(),
  };
}

function coverage(context: Context, search: Search): Coverage {
  const { config, peers, members } = context;
  const service = SERVICES[config.kind](context);
  const source: ItemSource = {
    store: config.kind,
    noun: FAMILIES[config.kind].noun,
    namesOnly: true,
    mayLag: true,
    notSearched: ['all but the names'],
    rules: async () =>
      members.map((resource) => ({ resource, tests: [{ on: 'name', ...locatorOf(peers[resource] as NamedConfig) }] })),
    async page(token, _request, signal) {
      const { items, next } = await listFrom(service, '', token as string | undefined, signal);
      // A page costs one request, however few names it has.
      return {
        items: items.filter(isLive).map(({ name }) => ({ key: name, keys: [['name', name]] })),
        reads: 50,
        next,
      };
    },
    suggest: ({ template, match }) =>
      /\*|\.\./.test(template) ? undefined : { kind: config.kind, [match === 'exact' ? 'name' : 'prefix']: template },
    close: async () => service.close(),
  };
  return scanItems(source, context, search);
}

export const namedDriver: Driver<NamedConfig> = { eraser, inspector, coverage };
