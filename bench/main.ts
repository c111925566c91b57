import { availableParallelism, cpus } from 'node:os';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { BENCHMARKS } from './benchmarks.js';
import { markdownTable, type Row } from './harness/figures.js';
import { MODEL } from './harness/latency.js';

const numberThat = (holds: (value: number) => boolean, must: string) => (text: string) => {
  if (!holds(Number(text))) throw new InvalidArgumentError(`It must be ${must}.`);
  return Number(text);
};

const program = new Command('npm run bench --')
  .description(
    'Times Closeout beside its peers, and prints a table. Exits with 1 if a benchmark breaks or misses a target.',
  )
  .addArgument(new Argument('[names...]', 'the benchmarks to run; all by default').choices(BENCHMARKS))
  .option(
    '--runs <count>',
    'runs behind each median',
    numberThat((n) => Number.isInteger(n) && n > 0, 'a whole number above 0'),
    3,
  )
  .option(
    '--scale <factor>',
    'multiplies the workloads; targets are set for 1',
    numberThat((n) => n >= 0.01 && n <= 20, 'from 0.01 to 20'),
    1,
  )
  .parse();
const { runs, scale } = program.opts();

const rows: Row[] = [];
for (const name of program.args.length > 0 ? program.args : BENCHMARKS) {
  const note = (message: string) => console.error(`${name}: ${message}`);
  try {
    const { default: benchmark } = await import(`./${name}.js`);
    rows.push(...(await benchmark({ runs, scale, note })));
  } catch (error) {
    console.error(error);
    rows.push({ work: name, figure: 'broke, with the error above', target: { text: 'runs to its end', met: false } });
  }
}

console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.versions.node}. Runs: ${runs}. Scale: ${scale}.`,
);
console.log(
  `AWS is emulated, and its latency is modelled: ${MODEL.requestMs} ms a request, ${MODEL.listedMs} ms a key listed, ${MODEL.deletedMs} ms a key deleted.\n`,
);
console.log(markdownTable(rows));
process.exitCode = rows.some(({ target }) => target?.met === false) ? 1 : 0;
