import type { Target } from '../../catalog/catalog.js';
import { toFault } from '../../core/classify.js';
import { Fault } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { BRAKE_KEY, pauseCause, readBrake } from '../../pause/brake.js';
import { ifWithheld } from '../../stores/shared/permit.js';
import type { Account, SignInControl } from '../../stores/sign-in.js';
import type { Work } from '../../tasks/runner.js';
import { readSignInPage, signInPageWrite } from '../../tasks/sign-in-pages.js';
import { NOTHING_DISABLED, type SignInRecord } from '../../tasks/task.js';
import { LATE_REQUEST_MS } from '../../tasks/timings.js';
import { RunReader } from '../../tasks/values/reader.js';
import { tenantKey } from '../../tenants/records.js';
import { anyHeld } from '../aliases.js';
import { FREEZE_LINKS_TASK, NO_LINKS } from '../model/links.js';
import type { OpenSignIn } from '../ports.js';
import { jobKey, readJob, readTask } from '../records.js';
import { ErasePermit } from './erase-permit.js';
import { JobValues } from './links/values.js';
import { type Assigned, loadLinks, targetsIn, type WorkerDeps, wants } from './worker.js';

// The worker records a page, then checks that its job still wants it, and only then disables. So either the
// coordinator of a cancelled job sees the page, or the worker sees the cancel.

export interface SignInDeps extends WorkerDeps {
  readonly openSignIn: OpenSignIn;
}

/** `at` is the position of the store. */
type DisableCursor = { readonly at: number; readonly from?: Json };

/** After any other error, a request may have gone unanswered. */
const ANSWERED = ['throttled', 'access-denied', 'not-found', 'refused', 'credentials-expired'];

async function mayDisable(deps: SignInDeps, { claim, aliasRefs }: Assigned): Promise<boolean> {
  const tableId = await deps.tableId();
  const keys = [jobKey(claim.owner.id), claim.task, BRAKE_KEY, ...aliasRefs.map(tenantKey)];
  const [job, item, brake, ...aliased] = await deps.table.getMany(keys);
  const task = readTask(item);
  const halted = pauseCause(readBrake(brake), tableId) !== undefined || anyHeld(aliasRefs, aliased);
  return !halted && wants(readJob(job), task) && claim.holds(task);
}

function blaming({ resource }: Target): (error: unknown) => never {
  return (error) => {
    const { errorClass, message } = toFault(error);
    throw new Fault(errorClass, message, resource);
  };
}

/** Keeps one store open at a time. */
function storeOpener(): {
  open(key: string, create: () => SignInControl): Promise<SignInControl>;
  close(): Promise<void>;
} {
  let current: { readonly key: string; readonly control: SignInControl } | undefined;
  return {
    async open(key, create) {
      if (current?.key !== key) {
        await current?.control.close();
        current = { key, control: create() };
      }
      return current.control;
    },
    close: async () => current?.control.close(),
  };
}

export async function startDisabling(deps: SignInDeps, assigned: Assigned): Promise<Work> {
  const { claim, catalog, pages, cipher } = assigned;
  const all = targetsIn(assigned);
  const stores = [...new Set(all.map(({ store }) => store))];
  const known = (await loadLinks(deps, assigned, FREEZE_LINKS_TASK)) ?? NO_LINKS;
  const links = new JobValues(catalog, new RunReader(pages), () => known);
  const permit = new ErasePermit(deps.clock, () => mayDisable(deps, assigned));
  const opener = storeOpener();

  /** The page stands for all of its accounts, and is in doubt, until the store has said which it disabled. */
  async function disable(
    control: SignInControl,
    target: Target,
    accounts: readonly Account[],
    signal: AbortSignal,
  ): Promise<boolean> {
    const before = claim.task.signIn ?? NOTHING_DISABLED;
    const pageOf = (accounts: readonly Account[]) => [
      signInPageWrite(
        claim.owner.id,
        before.pages,
        { catalogVersion: catalog.version, target: target.id, accounts },
        cipher,
      ),
    ];
    const recorded: SignInRecord = { ...before, pages: before.pages + 1 };
    const doubted = before.doubt && deps.clock.now() < before.doubt.until ? before.doubt.pages : [];
    const doubt = { pages: [...doubted, before.pages], until: claim.task.dueAt + LATE_REQUEST_MS };
    if (!(await claim.save({ signIn: { ...recorded, doubt } }, pageOf(accounts)))) return false;
    await permit.renew();
    const { disabled, inDoubt } = await control.disable(accounts, signal).catch(async (error: Fault) => {
      if (ANSWERED.includes(error.errorClass)) await claim.save({ signIn: recorded });
      throw error;
    });
    const signIn = { ...recorded, disabled: before.disabled + disabled.length, ...(inDoubt && { doubt }) };
    return (await claim.save({ signIn }, inDoubt ? [] : pageOf(disabled))) && !permit.isRefused;
  }

  return {
    async page({ cursor, results }, signal) {
      const { at, from } = (cursor as DisableCursor | undefined) ?? { at: 0 };
      const targets = all.filter(({ store }) => store === stores[at]);
      const [first] = targets as [Target];
      const request = { ...assigned.request(targets, links), permit: () => permit.require() };
      const control = await opener.open(first.store, () => deps.openSignIn(request));
      const { accounts, next } = await control.list(from, signal).catch(blaming(first));
      if (accounts.length > 0) {
        if (!(await disable(control, first, accounts, signal).catch(blaming(first)))) return undefined;
      } else if (!(await permit.require().then(() => true, ifWithheld(false)))) return undefined;
      const following = at + 1 < stores.length ? { at: at + 1 } : undefined;
      return { cursor: next === undefined ? following : { at, from: next }, results };
    },
    close: opener.close,
  };
}

/** The first pass reads every page. One more reads those in doubt, once a late request can no longer land. */
export async function startEnabling(deps: SignInDeps, { claim, cipher, request, pages }: Assigned): Promise<Work> {
  const { pages: count, doubt, isSwept } = claim.task.signIn ?? NOTHING_DISABLED;
  const only = isSwept ? (doubt?.pages ?? []) : undefined;
  const opener = storeOpener();

  async function enable(page: number, signal: AbortSignal): Promise<number> {
    const { catalogVersion, target: id, accounts } = await readSignInPage(deps.table, claim.owner.id, page, cipher);
    const catalog = await deps.catalogs.load(catalogVersion);
    const target = catalog.targets.find((each) => each.id === id) as Target;
    const links = new JobValues(catalog, new RunReader(pages), () => NO_LINKS);
    const control = await opener.open(`${catalogVersion} ${id}`, () =>
      deps.openSignIn({ ...request([target], links), catalog }),
    );
    return control.enable(accounts, signal).catch(blaming(target));
  }

  return {
    async page({ cursor = 0, results }, signal) {
      const at = cursor as number;
      const isLast = at + 1 >= (only?.length ?? count);
      const page = only ? only[at] : at;
      const enabled = page === undefined ? 0 : await enable(page, signal);
      const record = claim.task.signIn as SignInRecord;
      const signIn = { ...record, enabled: record.enabled + enabled };
      if (enabled > 0 && !(await claim.save({ signIn }))) return undefined;
      return { cursor: isLast ? undefined : at + 1, results };
    },
    close: opener.close,
  };
}
