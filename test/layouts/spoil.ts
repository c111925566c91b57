import { misspellings } from './misspell.js';

/** A resource and all that rest on it, since `validate` would refuse them without it. */
function withDependents(resources, name) {
  const gone = new Set([name]);
  for (const each of gone) {
    const uses = (config) => new RegExp(`\\{${each}\\.|"through":"${each}"`).test(JSON.stringify(config));
    for (const [other, config] of Object.entries(resources)) if (uses(config)) gone.add(other);
  }
  return gone;
}

/** A store that loses all of its resources is out of any verifier's sight, so each keeps one. */
function omissions({ resources, storeOf }, correct) {
  return Object.keys(resources).flatMap((name) => {
    const gone = withDependents(resources, name);
    const kept = Object.entries(resources).filter(([each]) => !gone.has(each));
    if (![...gone].every((each) => kept.some(([other]) => storeOf[other] === storeOf[each]))) return [];
    const catalog = { ...correct.catalog, resources: Object.fromEntries(kept) };
    return [() => ({ ...correct, catalog, mistake: 'resource left out', detail: [...gone].join(', ') })];
  });
}

function strays(app, correct) {
  return app.strays.map(({ how, make }) => () => {
    const { columns, ...item } = make();
    const tables = { ...correct.tables, ...(columns && { [item.at]: columns }) };
    const items = [...correct.items, { ...item, after: null }];
    return { ...correct, tables, items, mistake: 'stray item', detail: `${item.kind}, ${how}` };
  });
}

/** One maker for each way to misspell, so that rare ways are drawn as often as common ones. */
function misspelt(app, correct) {
  const { dice, resources } = app;
  const all = Object.keys(resources).flatMap((name) => misspellings(app, name).map((each) => ({ name, ...each })));
  return [...new Set(all.map(({ how }) => how))].map((way) => () => {
    const { name, how, config } = dice.pick(all.filter((each) => each.how === way));
    const changed = { ...config, ...(dice.chance(0.5) && { mayBeEmpty: true }) };
    const catalog = { ...correct.catalog, resources: { ...resources, [name]: changed } };
    return { ...correct, catalog, mistake: 'locator misspelt', detail: `${name}, ${how}` };
  });
}

/** The layout with one mistake in it. */
export function spoil(app, correct) {
  const wrong = misspelt(app, correct);
  const kinds = [omissions(app, correct), strays(app, correct), wrong, wrong].filter((makers) => makers.length > 0);
  return app.dice.pick(app.dice.pick(kinds))();
}
