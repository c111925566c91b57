import type { Catalog } from '../../catalog/catalog.js';
import { DAY } from '../../core/duration.js';
import { invalidField, Refusal } from '../../core/errors.js';
import { digestOf } from '../../evidence/audit.js';
import type { Subject } from '../../stores/shared/template.js';
import { planOwner, type Session } from '../actions/survey.js';
import type { KeyedDeps } from '../ports.js';

// The `next` of an unfinished plan: its session, with a keyed hash that binds it to the tenant. It holds no raw id.

const LONGEST_PLAN_MS = 30 * DAY;
const LONGEST_PAUSE_MS = DAY;

type Continuation = { readonly session: Session; readonly endsAt: number };

/** The colon is in no tenant id, so this is no tenant's reference. */
function macOf({ names }: KeyedDeps, text: string, subject: Subject | undefined): Promise<string> {
  return names.refOf(`plan:${digestOf([text, subject ?? null])}`);
}

/** When a continuation that is given out now expires, and the state that it points to. */
export function continuationEnd({ clock }: KeyedDeps, { endsAt }: Session): number {
  return Math.min(endsAt, clock.now() + LONGEST_PAUSE_MS);
}

export async function continuationText(
  deps: KeyedDeps,
  continuation: Continuation,
  subject: Subject | undefined,
): Promise<string> {
  const text = Buffer.from(JSON.stringify(continuation)).toString('base64url');
  return `${text}.${await macOf(deps, text, subject)}`;
}

/** The session that `next` carries on, or a new one. */
export async function sessionFor(
  deps: KeyedDeps,
  { version }: Catalog,
  subject: Subject | undefined,
  next: string | undefined,
): Promise<Session> {
  const now = deps.clock.now();
  if (next === undefined) {
    const id = deps.random.id();
    const { wrapped } = await deps.vault.createKey(planOwner(id));
    return { id, wrappedKey: wrapped, catalogVersion: version, startedAt: now, endsAt: now + LONGEST_PLAN_MS };
  }
  const [text = ''] = next.split('.');
  if (next !== `${text}.${await macOf(deps, text, subject)}`) {
    throw invalidField(
      'next',
      'is not from a reply to this request; send the same tenant and aliases, or start again without it',
    );
  }
  const { session, endsAt } = JSON.parse(Buffer.from(text, 'base64url').toString()) as Continuation;
  if (now >= endsAt) throw new Refusal('gone', 'plan-expired', 'The plan has expired. Start it again.');
  if (session.catalogVersion !== version) {
    throw new Refusal('conflict', 'catalog-changed', 'Another catalog was deployed during the plan. Start it again.');
  }
  return session;
}
