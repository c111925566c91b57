import { availableParallelism } from 'node:os';
import { Command, Option } from 'commander';
import { atLeast } from '../support/options.js';
import { bundle, linkedSeedsFrom, seedsFrom, simulate } from './launch.js';
import { SAFEGUARDS } from './safeguards.js';
import { formatSummary } from './summary.js';

const { seeds, from, workers, seed, linked, without } = new Command('npm run simulate --')
  .description('Runs the lease, settlement and deletion on virtual time, under faults, and checks the promises.')
  .option('--seeds <count>', 'how many seeds to run', atLeast(1), 1000)
  .option('--from <seed>', 'the first seed', atLeast(0), 1)
  .option('--linked', 'only seeds whose catalogs have links')
  .option('--workers <count>', 'threads', atLeast(1), availableParallelism())
  .addOption(
    new Option('--seed <seed>', 'replay one seed, with a trace').argParser(atLeast(0)).conflicts(['seeds', 'from']),
  )
  .addOption(new Option('--without <safeguard>', 'patch a safeguard out').choices(Object.keys(SAFEGUARDS)))
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts();

const script = await bundle(SAFEGUARDS[without]?.patches);
const traced = seed !== undefined;
const summary = await simulate(script, traced ? [seed] : (linked ? linkedSeedsFrom : seedsFrom)(from, seeds), {
  workers: traced ? 1 : workers,
  traced,
});
const { user, system } = process.cpuUsage();

console.log([...summary.traces, formatSummary(summary)].join('\n\n'));
if (!traced) {
  console.log(
    `\nTook ${process.uptime().toFixed(0)} s, and ${((user + system) / 1000 / seeds).toFixed(1)} ms of CPU a seed.`,
  );
}
const [first] = summary.violations;
if (first && !traced)
  console.log(`Replay: npm run simulate -- --seed ${first.seed}${without ? ` --without ${without}` : ''}`);
process.exitCode = first ? 1 : 0;
