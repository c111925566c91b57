import { type Attest, attest } from './attest.js';
import { type Abandon, abandon, asReplay, cancel } from './cancel.js';
import {
  type Recheck,
  type Replay,
  type Resume,
  type Retire,
  recheck,
  replay,
  resume,
  retire,
  reveal,
} from './controls.js';
import type { Environment, Facts, Step } from './facts.js';
import { type SwitchCatalog, switchCatalog } from './switch-catalog.js';
import { tick } from './tick.js';

/** The coordinator was woken, by the clock or by a task's result. The results themselves are in the facts. */
export type Tick = { readonly type: 'tick'; readonly environment: Environment };

/** What an operator asks of a job. `retire` comes from reopening its tenant, and `recheck` from a plan. */
export type JobCommand =
  { readonly type: 'cancel' | 'reveal' } | Retire | Resume | SwitchCatalog | Attest | Replay | Recheck | Abandon;

/**
 * The whole state machine, as a pure function. It throws a `Refusal` for a command that the job's stage does not
 * allow, and returns undefined for one that the job has carried out already.
 */
export function transition(facts: Facts, event: Tick): Step;
export function transition(facts: Facts, event: JobCommand): Step | undefined;
export function transition(facts: Facts, event: Tick | JobCommand): Step | undefined {
  switch (event.type) {
    case 'tick':
      return tick({ ...event.environment, ...facts });
    case 'cancel':
      return cancel(facts);
    case 'abandon':
      return abandon(facts, event);
    case 'resume':
      return resume(facts, event);
    case 'switch-catalog':
      return switchCatalog(facts, event);
    case 'attest':
      return attest(facts, event);
    case 'replay':
      return asReplay(facts, replay(facts, event));
    case 'recheck':
      return recheck(facts, event);
    case 'retire':
      return retire(facts, event);
    case 'reveal':
      return reveal(facts);
  }
}
