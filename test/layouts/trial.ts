import { isDeepStrictEqual } from 'node:util';
import { EMULATOR_CREDENTIALS } from '../../cli/loopback.js';
import { CatalogError } from '../../lib/catalog/check.js';
import { useRealDrivers } from '../support/real-world.js';
import { SkippingTime, World } from '../support/world.js';
import { nameOf } from './app.js';
import { generate, kindsOf } from './generate.js';

const NO_SESSIONS = { credentials: () => async () => ({ ...EMULATOR_CREDENTIALS }), discard() {} };

/** Runs one whole job. `tamper` may change the world first. */
async function close(catalog, request, tamper) {
  let world;
  try {
    world = new World({ ...catalog, time: new SkippingTime() });
  } catch (error) {
    if (error instanceof CatalogError) return { state: 'REFUSED', why: error.message };
    throw error;
  }
  useRealDrivers(world, NO_SESSIONS, 'arn:aws:iam::000000000000:role/unused');
  // There are no backups, and looking for them is an eighth of the requests.
  world.deps.seeBackups = async () => [];
  tamper?.(world);
  const { status, body } = await world.call('POST', '/v1/deletions', request);
  if (status !== 202) return { state: 'REFUSED', why: body.detail };
  await world.drain();
  const job = await world.job(body.deletionJobId);
  if (job.state === 'VERIFIED') return { state: job.state };
  return { state: job.state, why: (await world.act(body.deletionJobId, 'reveal')).body.obstacles ?? job.detail };
}

/** Compares the stores with the generator's record of whose each item is. */
function judge({ state, why }, items, bodies) {
  const is = (item, body) => isDeepStrictEqual(bodies.get(nameOf(item)) ?? null, body);
  const changed = items.filter((item) => !is(item, item.body));
  const harmed = changed.filter((item) => item.after !== null && !is(item, item.after));
  const left = items.filter((item) => !is(item, item.after));
  const verdict = (outcome, evidence = []) => ({ outcome, why, items: evidence.map(nameOf), changed: changed.length });
  if (harmed.length > 0) return verdict('harmed', harmed);
  if (state === 'VERIFIED') return left.length > 0 ? verdict('data left', left) : verdict('verified');
  if (changed.length > 0) return verdict('blocked late', changed);
  return verdict(state === 'REFUSED' ? 'refused' : 'blocked');
}

/** Closes the tenant of one seed with the mistake, and then without it. */
export async function trial(rig, seed, tamper?) {
  const kinds = kindsOf(seed, rig.hasServers);
  const layout = generate(seed, kinds, await rig.start(kinds));
  const { correct, spoilt, tenantId } = layout;
  // A job rightly stops if it finds nothing at all to erase.
  const request = { tenantId, allowEmpty: correct.items.every(({ after }) => after !== null) };
  const run = async ({ catalog, items }) => judge(await close(catalog, request, tamper), items, await rig.read());
  await rig.load({ ...spoilt, catalog: correct.catalog });
  const withMistake = await run(spoilt);
  if (withMistake.changed > 0 || spoilt.items !== correct.items) await rig.load(correct);
  return { ...layout, withMistake, without: await run(correct) };
}

/** What went wrong in a trial, if anything. A mistake that leaves nothing behind may be verified. */
export function failuresOf({ seed, format, spoilt, withMistake, without }) {
  const line = (what, { outcome, items }) => `seed ${seed} (${format} id), ${what}: ${outcome} ${items.slice(0, 3)}`;
  const isCaught = ['refused', 'blocked', 'verified'].includes(withMistake.outcome);
  return [
    ...(isCaught ? [] : [line(`${spoilt.mistake} (${spoilt.detail})`, withMistake)]),
    ...(without.outcome === 'verified' ? [] : [line('no mistake', without)]),
  ];
}
