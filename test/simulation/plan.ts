import { BACKUP_MINUTES, FIRST_LINKED_LAYOUT, isRetained, LAYOUTS, SETTLEMENTS } from './catalogs.js';
import { chooseRates } from './faults.js';
import { MINUTE, SECOND } from './units.js';

/** What 4% of drift adds to a clock's error in the longest invocation. */
const DRIFT_MS = 5 * SECOND;

function planBackups(dice) {
  const kind = dice.pick(['aws-backup', 'aws-backup', 'aws-backup', 'declared']);
  const isListed = kind !== 'declared';
  // The first catalog may promise too short a retention, or have no exception.
  const minutes = isListed && dice.chance(0.3) ? dice.pick([0, BACKUP_MINUTES / 2]) : BACKUP_MINUTES;
  return {
    kind,
    exception: minutes > 0 ? { kind, minutes } : undefined,
    expiresLate: dice.chance(0.4),
    /** One backup is more than a day older than any exception allows. */
    forgotten: dice.chance(0.15),
    /** Whether a person attests their end. Otherwise a late one costs the run a day. */
    attested: !isListed || dice.chance(0.5),
  };
}

/** All that a seed decides before its run starts. */
export function planRun(dice, linked) {
  const maxOffsetMs = dice.pick([0, SECOND, 10 * SECOND, 10 * SECOND, 4 * MINUTE]);
  const skewMs = 2 * (maxOffsetMs + DRIFT_MS);
  // Longer waits cost more to run, and so are rarer.
  const waits = dice.chance(0.8) ? dice.pick([0, 0, 0, 1, 1, 4]) : dice.pick([2, 2, 2, 3]);
  const stubbornWriter = dice.chance(0.005);
  const layout = linked
    ? dice.between(FIRST_LINKED_LAYOUT, LAYOUTS.length - 1)
    : dice.between(0, FIRST_LINKED_LAYOUT - 1);
  const retainMinutes = dice.pick([5, 40]);
  // Faults outlast the long freeze and the short `retain`, so that they meet the erasing which follows each.
  const retainsBriefly = retainMinutes === 5 && LAYOUTS[layout].some(isRetained);
  const waitMinutes = (waits === 2 ? 16 : 0) + (retainsBriefly ? 10 : 0);
  // The day-long re-check would run again from the end of the backups.
  const backups = waits !== 3 && dice.chance(0.1) ? planBackups(dice) : undefined;
  const isLarge = dice.chance(0.15);
  const scans = dice.chance(0.2)
    ? { pageRows: dice.pick([2, 4, 50]), isLarge: dice.chance(0.25), isSlow: dice.chance(0.25) }
    : undefined;
  return {
    backups,
    /** `rows` is read in scans that jobs share, and two tenants mostly close together. */
    scans,
    /** The stores are slow enough for erasers to divide their work, and the tenants that close have more rows. */
    isLarge,
    rates: chooseRates(dice),
    faultsUntil: ((stubbornWriter ? 40 : dice.pick([4, 6, 6, 12, 12, 20, 30])) + waitMinutes) * MINUTE,
    maxOffsetMs,
    /** The most by which two functions' clocks differ. */
    skewMs,
    /** The design's assumption, at its limit: this and the skew add up to 15.5 minutes. */
    latestRequestMs: Math.min(15 * MINUTE, 15.5 * MINUTE - skewMs),
    /** Long enough to use up a task's retries. */
    longOutages: dice.chance(0.03),
    /** Something writes the tenant's data back as fast as it is erased, until faults stop. */
    stubbornWriter,
    startsEmpty: dice.chance(0.02),
    pageSize: dice.pick([2, 25, 25, 25]),
    release: {
      layout,
      waits,
      retainMinutes,
      settlement: dice.between(0, SETTLEMENTS.length - 1),
      exception: backups?.exception,
      archive: false,
      protects: false,
      paced: isLarge && dice.chance(0.4),
      runaway: dice.chance(0.06),
    },
    /** The chance that an operator acts at the very moment that a job or a payout changes. */
    meddling: dice.pick([0, 0.03, 0.08, 0.2]),
    reopens: dice.chance(0.25),
    secondTenantCloses: dice.chance(scans ? 0.7 : linked && LAYOUTS[layout].includes('members') ? 0.35 : 0.15),
    replicas: !linked && dice.chance(0.25),
    linked,
    /** So small that a few values spill, and are merged. */
    sortLimits:
      linked && dice.chance(0.25) ? { pageBytes: dice.pick([1, 30]), stepCharacters: 20, fanIn: 2 } : undefined,
    /** Whether a person attests what cannot be verified, and does not wait for it. */
    attests: linked && dice.chance(0.3),
    restoresTable: dice.chance(0.05),
  };
}
