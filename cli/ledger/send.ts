import type { EntriesReply } from '../../lib/api/routes/ledger.js';
import { backoffMs } from '../../lib/core/backoff.js';
import { SECOND } from '../../lib/core/duration.js';
import type { Runtime } from '../../lib/core/runtime.js';
import { idProblem, TENANT_ID_FORMATS } from '../../lib/core/tenant-id.js';
import { type ApiClient, ApiError } from '../api-client.js';
import { CliError } from '../errors.js';
import type { FileEntry } from './entry-list.js';
import { fieldNamed, Problems, quoted } from './parsing.js';

/** The most that the API always commits together, so a request is booked whole or not at all. */
const BATCH = 25;
const ATTEMPTS = 10;
const BACKOFF = { baseMs: 250, capMs: 15 * SECOND };
const PROGRESS_EVERY_MS = 2 * SECOND;

export interface SendDeps extends Pick<Runtime, 'clock' | 'random'> {
  readonly api: Pick<ApiClient, 'post'>;
  readonly report: (message: string) => void;
  readonly signal?: AbortSignal;
  readonly allowSimilarTenant?: boolean;
}

/** `unknown` was sent without an answer: all or none of it is booked. */
type Outcome = 'inLedger' | 'unknown' | 'notBooked';

export interface SendResult extends EntriesReply {
  readonly stop?: {
    readonly error: CliError;
    readonly problems: Problems;
    /** Runs of the file's entries, each as its first and last line. */
    readonly lines: Readonly<Record<Outcome, readonly (readonly [number, number])[]>>;
  };
}

/** Two ids of one shape pass or fail together, whichever rule the deployment has. */
function shapeOf({ entry }: FileEntry): string {
  return TENANT_ID_FORMATS.filter((format) => !idProblem(entry.tenantId, format)).join();
}

interface SendingOrder {
  readonly count: number;
  /** The first entry with each shape of tenant id. They go first, so that a deployment that refuses any has booked nothing. */
  readonly firsts: readonly FileEntry[];
}

function sendingOrderOf(entries: Iterable<FileEntry>): SendingOrder {
  const firsts = new Map<string, FileEntry>();
  const tenants = new Set<string>();
  let count = 0;
  for (const each of entries) {
    count++;
    if (tenants.has(each.entry.tenantId)) continue;
    tenants.add(each.entry.tenantId);
    if (!firsts.has(shapeOf(each))) firsts.set(shapeOf(each), each);
  }
  return { count, firsts: [...firsts.values()] };
}

function* batchesOf(entries: Iterable<FileEntry>, { firsts }: SendingOrder): Iterable<FileEntry[]> {
  let batch = [...firsts];
  for (const each of entries) {
    if (firsts.some(({ line }) => line === each.line) || batch.push(each) < BATCH) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

function linesBy(
  entries: Iterable<FileEntry>,
  outcomeOf: (each: FileEntry) => Outcome,
): Record<Outcome, [number, number][]> {
  const lines: Record<Outcome, [number, number][]> = { inLedger: [], unknown: [], notBooked: [] };
  let last: Outcome | undefined;
  for (const each of entries) {
    const outcome = outcomeOf(each);
    const open = outcome === last ? lines[outcome].at(-1) : undefined;
    if (open) open[1] = each.line;
    else lines[outcome].push([each.line, each.line]);
    last = outcome;
  }
  return lines;
}

function problemsOf(
  error: CliError,
  batch: readonly FileEntry[],
  entries: Iterable<FileEntry>,
  isUnsent: (each: FileEntry) => boolean,
): Problems {
  const problems = new Problems();
  if (!(error instanceof ApiError)) return problems;
  const shapesRefused = new Map<string, string>();
  const named = new Set<string>();
  const add = ({ line, entry }: FileEntry, name: string, reason: string): void => {
    const field = fieldNamed(name);
    if (field && !named.has(line + name))
      problems.add({ line, field, message: `${field} ${quoted(entry[field])} ${reason}.` });
  };
  for (const { field: path, message } of error.problem?.errors ?? []) {
    const [, index, name = ''] = /^entries\[(\d+)\]\.(\w+)$/.exec(path) ?? [];
    const rejected = batch[Number(index)];
    if (!rejected) continue;
    add(rejected, name, message);
    named.add(rejected.line + name);
    if (error.status === 400 && error.problem?.code !== 'similar-tenant' && name === 'tenantId')
      shapesRefused.set(shapeOf(rejected), message);
  }
  for (const each of shapesRefused.size > 0 ? entries : []) {
    const message = isUnsent(each) && shapesRefused.get(shapeOf(each));
    if (message) add(each, 'tenantId', message);
  }
  return problems;
}

type BatchResult = EntriesReply | { readonly error: CliError; readonly inDoubt: boolean };

/** Repeats a request after a temporary error, which it passes to `onTemporary`. */
export async function withRetries<Reply>(
  { clock, random, report, signal }: SendDeps,
  request: () => Promise<Reply>,
  onTemporary?: (error: ApiError) => void,
): Promise<Reply> {
  for (let attempt = 1; ; attempt++) {
    try {
      if (attempt > 1) await clock.sleep(backoffMs(BACKOFF, attempt - 1, random), signal);
      return await request();
    } catch (error) {
      if (signal?.aborted) throw new CliError('Interrupted.');
      if (!(error instanceof ApiError && error.transient)) throw error;
      onTemporary?.(error);
      if (attempt === ATTEMPTS) throw error;
      if (attempt === 1) report(`Still trying. ${error.message}`);
    }
  }
}

async function sendBatch(deps: SendDeps, batch: FileEntry[]): Promise<BatchResult> {
  const { api, signal, allowSimilarTenant } = deps;
  const body = { entries: batch.map(({ entry }) => entry), allowSimilarTenant };
  let inDoubt = false;
  try {
    const reply = await withRetries(
      deps,
      () => api.post('/v1/ledger/entries', body, signal),
      ({ status }) => {
        inDoubt ||= status !== 429;
      },
    );
    if (reply && reply.booked + reply.duplicates === batch.length) return reply;
    return { error: new CliError('The answer does not account for the entries. Check --api.'), inDoubt: true };
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    if (signal?.aborted) return { error, inDoubt: true };
    // Had an earlier attempt landed, the ledger would have taken this one as a repeat.
    const ledgerRefused = error instanceof ApiError && error.status === 409 && error.problem?.errors;
    return { error, inDoubt: inDoubt && !ledgerRefused };
  }
}

/** Sends one request at a time, and stops at the first that is refused or keeps failing. */
export async function sendEntries(deps: SendDeps, entries: Iterable<FileEntry>): Promise<SendResult> {
  const order = sendingOrderOf(entries);
  let [booked, duplicates] = [0, 0];
  let reportedAt = deps.clock.monotonic();
  for (const batch of batchesOf(entries, order)) {
    const answer = await sendBatch(deps, batch);
    if ('error' in answer) {
      const { error, inDoubt } = answer;
      const outcomeOf = ({ line }: FileEntry): Outcome => {
        const isThis = (each: FileEntry): boolean => each.line === line;
        if (batch.some(isThis)) return inDoubt ? 'unknown' : 'notBooked';
        const wasSent = booked + duplicates > 0 && (line < (batch[0]?.line ?? 0) || order.firsts.some(isThis));
        return wasSent ? 'inLedger' : 'notBooked';
      };
      const problems = problemsOf(error, batch, entries, (each) => outcomeOf(each) === 'notBooked');
      return { booked, duplicates, stop: { error, problems, lines: linesBy(entries, outcomeOf) } };
    }
    booked += answer.booked;
    duplicates += answer.duplicates;
    if (deps.clock.monotonic() - reportedAt < PROGRESS_EVERY_MS) continue;
    reportedAt = deps.clock.monotonic();
    deps.report(`${booked + duplicates} of ${order.count} entries are in the ledger.`);
  }
  return { booked, duplicates };
}
