import type { Item } from '../../stores/coverage/items.js';
import { exampleOf, generalised } from '../../stores/coverage/shapes.js';
import type { Advice, Names, Question } from '../draft.js';
import { isCommon, type KnownIds } from './known-ids.js';
import type { Placement } from './placement.js';
import { nameFor } from './resources.js';
import { counted } from './wording.js';

const MAX_QUESTIONS = 100;
const FEW = 3;

function unplacedByName(placement: Placement): Map<string, Item[]> {
  const nameOf = placement.namer();
  // Coverage accounts for the items beside one that `member` or `set` fits.
  const kept = new Set([...placement.kept.keys()].map(nameOf));
  const groups = new Map<string, Item[]>();
  for (const item of placement.items) {
    if (placement.isPlaced(item) || placement.assumed.has(item) || placement.kept.has(item)) continue;
    const name = nameOf(item);
    if (item.isNameOnly || item.isContinued || (kept.has(name) && !placement.doubts.has(item))) continue;
    if (!groups.get(name)?.push(item)) groups.set(name, [item]);
  }
  // Declaring `*` would cover the tenants' keys too.
  const loose = groups.get('*') ?? [];
  if (placement.rules.length > 0 && new Set(loose.map(({ key }) => key)).size <= FEW) {
    groups.delete('*');
    for (const { key } of loose)
      groups.set(
        key,
        loose.filter((item) => item.key === key),
      );
  }
  return groups;
}

function questionAbout(name: string, items: readonly Item[], placement: Placement, names: Names): Question {
  const { store, doubts } = placement;
  const all = items.flatMap((item) => doubts.get(item) ?? []);
  const doubt = all.find(({ keys }) => keys) ?? all[0];
  const start = name.replace(/\*$/, '');
  const isMixed = [...placement.owners.keys()].some((item) =>
    start === name ? placement.keyOf(item) === name : placement.keyOf(item).startsWith(start),
  );
  const why = [
    `No resource finds ${counted(items.length, store.noun)}, such as ${exampleOf(items[0] as Item)}.`,
    doubt?.why ?? "No known tenant's id is in them, and no tenant's item names them.",
    isMixed
      ? "Declare only their own keys: others of this shape are tenants', and what is declared is never erased."
      : [],
  ];
  const keys = doubt?.keys;
  return {
    match: `${store.store}:${name}`,
    why: why.flat().join(' '),
    suggestion: keys && { name: names.take(nameFor(store, keys)), connection: store.connection, keys },
  };
}

/** `{tenant}/` reads `public/` as a tenant's folder, and coverage would never ask about it. */
function misread({ store, rules, owners, tenancy }: Placement, ids: KnownIds): Question[] {
  const isBare = rules.some(
    ({ tests: [test] }) => test?.template.startsWith('{tenant') && test.on === store.primary[0],
  );
  if (!isBare || tenancy.tenantIds !== 'text') return [];
  const questions = new Map<string, Question>();
  for (const [item, owner] of owners) {
    const [, id = '', rest] = /^([^/#:=]+)(.)?/s.exec(item.key) ?? [];
    if (id.toLowerCase() !== owner || ids.examples.some((each) => each.toLowerCase() === owner)) continue;
    const other = ids.in(item.key).find((each) => each.start >= id.length && !isCommon(each.id));
    if (!other && !(isCommon(id) && generalised(id) === id && id.length > FEW)) continue;
    const match = `${store.store}:${id}${rest ? `${rest}*` : ''}`;
    const holds = other
      ? ` It holds the id ${other.id} further on, where no resource can reach without overlapping.`
      : '';
    const why = `A locator reads ${id} as a tenant's id in ${exampleOf(item)}.${holds} If it is no tenant, declare it. If it is one, name it with --tenant.`;
    if (other || !questions.has(match)) questions.set(match, { match, why });
  }
  return [...questions.values()];
}

/** Neither a resource nor a declaration can settle these, so they are no question. */
function crossed({ store, owners }: Placement, ids: KnownIds): string | false {
  const isAnothers = (id: string, owner: string): boolean => !isCommon(id) && !owner.includes(id.toLowerCase());
  const [first, ...more] = [...owners].filter(
    ([{ keys }, owner]) => owner && keys.some(([, text]) => ids.in(text).some(({ id }) => isAnothers(id, owner))),
  );
  if (!first) return false;
  return `A second tenant's id is in the keys of ${counted(more.length + 1, store.noun)}, such as ${exampleOf(first[0])}. That tenant's job will stop there.`;
}

/** One for each shape that nothing accounts for, the largest first. */
export function questionsAbout(
  placement: Placement,
  ids: KnownIds,
  names: Names,
): { open: Question[]; advice: Advice[] } {
  const { store } = placement;
  const groups = [...unplacedByName(placement)].sort(([x, a], [y, b]) => b.length - a.length || (x < y ? -1 : 1));
  const open = groups.slice(0, MAX_QUESTIONS).map(([name, items]) => questionAbout(name, items, placement, names));
  const notes = [
    crossed(placement, ids),
    groups.length > MAX_QUESTIONS && `${counted(groups.length - MAX_QUESTIONS, 'more shape')} are not listed.`,
    !store.isComplete && `Only ${counted(store.items.length, store.noun)} were read. closeout doctor reads them all.`,
    store.items.length === 0 && placement.rules.length === 0 && 'It is empty, so nothing shows how its keys are made.',
  ];
  return {
    open: [...open, ...misread(placement, ids).slice(0, MAX_QUESTIONS)],
    advice: [{ title: `About ${store.store}:`, statements: notes.filter((note) => note !== false) }],
  };
}
