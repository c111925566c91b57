import { Command } from 'commander';
import { stringify } from 'yaml';
import { seedsFrom } from '../simulation/launch.js';
import { atLeast } from '../support/options.js';
import { nameOf } from './app.js';
import { openRig } from './rig.js';
import { failuresOf, trial } from './trial.js';

const { seeds, from, seed, servers } = new Command('npm run layouts --')
  .description('Closes a tenant of each generated app, with one mistake and without, and checks the stores.')
  .option('--seeds <count>', 'how many layouts to run', atLeast(1), 1000)
  .option('--from <seed>', 'the first seed', atLeast(0), 1)
  .option('--seed <seeds...>', 'replay these, and print catalogs, data and obstacles', (text, given = []) => [
    ...given,
    atLeast(0)(text),
  ])
  .option('--no-servers', 'only DynamoDB and S3, as in the quick test')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts();

function describe({ seed, tenantId, correct, spoilt, withMistake, without }) {
  const data = spoilt.items.map(
    (item) => `${item.after ? 'stays' : 'goes'} ${nameOf(item)} ${JSON.stringify(item.body)}`,
  );
  const mistake = { what: `${spoilt.mistake}: ${spoilt.detail}`, catalog: spoilt.catalog, ...withMistake };
  return stringify(
    { seed, tenantId, data, mistake, correct: { catalog: correct.catalog, ...without } },
    { lineWidth: 0 },
  );
}

const outcomes = {};
const stores = {};
const count = (tally, key) => Object.assign(tally, { [key]: (tally[key] ?? 0) + 1 });
const countOutcome = (row, { outcome }) => Object.assign(outcomes, { [row]: count(outcomes[row] ?? {}, outcome) });

const rig = await openRig({ servers });
try {
  for (const each of seed ?? seedsFrom(from, seeds)) {
    const result = await trial(rig, each);
    countOutcome('none', result.without);
    countOutcome(result.spoilt.mistake, result.withMistake);
    for (const kind of result.kinds) count(stores, kind);
    if (seed) console.log(describe(result));
    for (const failure of failuresOf(result)) {
      console.log(failure);
      process.exitCode = 1;
    }
  }
} finally {
  await rig.close();
}
console.table(outcomes);
console.log('Layouts by store:', stores, `\nTook ${process.uptime().toFixed(0)} s.`);
