import { startPostgres } from '../cli/local/servers/postgres.js';
import { atMost, type Benchmark, count, duration, medianOf, takeTurns, times } from './harness/figures.js';
import { withModelledAws } from './harness/latency.js';
import { closeLinked } from './harness/linked-rows.js';
import { ROLES, run } from './harness/postgres.js';

const VALUES = 200_000;

const benchmark: Benchmark = (settings) =>
  withModelledAws(async (aws) => {
    const { url, stop } = await startPostgres(settings.note, { settings: { shared_buffers: '1GB' } });
    try {
      await run(url, 'postgres', ROLES);
      const closing = (values: number) => async () => {
        const erasure = await closeLinked(aws, url, values);
        const { links, survey, verifier } = erasure;
        return {
          ms: links.ms + survey.ms + erasure.ms + verifier.ms,
          erasure,
          requests: [links, survey, erasure, verifier].reduce((sum, { tally }) => sum + tally.sum('requests'), 0),
        };
      };
      const values = Math.round(VALUES * settings.scale);
      const { tenth, full } = await takeTurns(settings, {
        tenth: closing(Math.round(values / 10)),
        full: closing(values),
      });
      const both = (pick) => [medianOf(tenth, pick), medianOf(full, pick)];
      const [shortMs, longMs] = both(({ ms }) => ms);
      const [few, many] = both(({ requests }) => requests);
      const part = (pick) => duration(medianOf(full, ({ erasure }) => pick(erasure).ms));
      return [
        {
          work: `Links: ${count(values)} values, from survey to VERIFIED`,
          figure: `${duration(longMs)}: refreshes ${part((each) => each.links)}, survey ${part((each) => each.survey)}, erasing ${part((each) => each)}, verifying ${part((each) => each.verifier)}`,
        },
        {
          work: 'Links: time, from a tenth of the size',
          figure: `${times(longMs / shortMs)}: ${duration(shortMs)} to ${duration(longMs)}`,
          target: atMost(longMs / shortMs, 12),
        },
        {
          work: 'Links: AWS requests, from a tenth',
          figure: `${times(many / few)}: ${count(few)} to ${count(many)}`,
          target: atMost(many / few, 12),
        },
      ];
    } finally {
      await stop();
    }
  });

export default benchmark;
