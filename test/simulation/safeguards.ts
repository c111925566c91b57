/**
 * What is patched out of the product to show that the checker can fail. `patches` gives, for each marker, the code
 * that replaces the line below `// safeguard: MARKER` in lib/. `caughtAs` matches the violation that must follow.
 */
const GENERAL = {
  fence: {
    patches: { fence: '' },
    caughtAs: /^P1: A write .* committed/,
  },
  'self-demotion': {
    patches: { 'self-demotion': '', 'demotion-timer': 'const waitMs = 5000;' },
    caughtAs: /^P1: .* still at work/,
  },
  'commit-id': {
    patches: { 'commit-id': '' },
    caughtAs: /^P1: .* applied twice/,
  },
  'seal-condition': {
    patches: { 'seal-condition': 'return { check: { pk, sk }, if: { equals: { state, round } } };' },
    caughtAs: /^P2: (A line .* has its statement|A statement|Erasing began .* unsettled)/,
  },
  receipt: {
    patches: { 'receipt-lookup': 'const unbooked = checked;', 'receipt-condition': '' },
    caughtAs: /^P2: .* booked twice/,
  },
  'key-lifetime': {
    patches: { 'key-lifetime': 'return true;' },
    caughtAs: /^P2: .* paid twice/,
  },
  'payout-in-flight': {
    patches: { 'payout-in-flight': 'return;' },
    caughtAs: /^P2: .* after it had been reversed/,
  },
  'restore-doubt': {
    patches: { 'restore-doubt': 'const restoredAt = undefined;' },
    caughtAs: /^P2: .* paid twice, the second time from a restored table/,
  },
  'approval-gate': {
    patches: { 'approval-gate': '' },
    caughtAs: /^P2: .* nobody has approved it/,
  },
  'debt-block': {
    patches: { 'debt-block': '' },
    caughtAs: /^P2: Erasing began/,
  },
  'claim-expiry': {
    patches: {
      'claim-expiry': "if (now >= task.dueAt && task.status !== 'running') return true;",
    },
    caughtAs: /^recovery: Job .* stands still/,
  },
  'due-time': {
    patches: { 'due-time': 'return { ...job, dueAt: undefined, wakeAt: at };' },
    caughtAs: /^P3: .* no sweep will find it/,
  },
  'planned-wait': {
    patches: { 'planned-wait': 'const endsAt = job.eraseAfter + 40 * 3_600_000;' },
    caughtAs: /^recovery: Job .* stands still: .* in freeze/,
  },
  'stuck-metric': {
    patches: { 'stuck-metric': 'if (shard === 0) deps.metrics.record(PAYOUTS_STUCK, 0);' },
    caughtAs: /^recovery: .* is (held|unknown)/,
  },
  'claim-token': {
    patches: { 'claim-token': 'if (!current) return { writes: [], result: undefined };' },
    caughtAs: /^P4/,
  },
  'round-number': {
    patches: {
      'round-number': "return assignment && (assignment.task.queue === 'verify') !== erases ? assignment : undefined;",
    },
    caughtAs: /^P4/,
  },
  'second-pass': {
    patches: { 'second-pass': 'export const CLEAN_PASSES = 1;' },
    caughtAs: /^P4: .* two clean looks/,
  },
  unverifiable: {
    patches: { unverifiable: '' },
    caughtAs: /^P4: .* no look or exception/,
  },
  rechecks: {
    patches: { rechecks: 'const times = expiries;' },
    caughtAs: /^P4: .* without its last re-check/,
  },
  'backups-gone': {
    patches: { 'backups-gone': 'const gone = true;' },
    caughtAs: /^P4: .* while a backup holds its data/,
  },
  'guard-expiry': {
    patches: { 'guard-expiry': 'if (known) return known.spelling;' },
    caughtAs: /^P4: A write that obeyed the guard/,
  },
  'generation-check': {
    patches: {
      'generation-check': '',
      'job-generation':
        'const submission = { id, ref, generation: tenant.generation, reference, allowEmpty, secret, aliasSeal: seal };',
    },
    caughtAs: /^P5: .* closes generation/,
  },
  'reopen-wait': {
    patches: { 'reopen-wait': 'if (false) {' },
    caughtAs: /^P5: .* erased a row/,
  },
  'resend-doubt': {
    patches: { 'resend-doubt': '' },
    caughtAs: /^P5: .* erased a row/,
  },
  retirement: {
    patches: {
      'returned-data': 'return true;',
      'retired-rechecks': 'const series = [verifiedAt, expiriesSeenAt];',
      'retired-scope': '',
    },
    caughtAs: /^P5: .* erased a row/,
  },
  'deployed-limits': {
    patches: { 'deployed-limits': 'return undefined;' },
    caughtAs: /^P5: .* (in the grace period of|while it is retained by) its deployed catalog/,
  },
  'deployed-resources': {
    patches: { 'deployed-resources': 'const conflict = undefined;' },
    caughtAs: /^P5: .* not in its deployed catalog/,
  },
  'replay-scope': {
    patches: { 'replay-scope': 'const scope = catalog.targets.map(({ id }) => id);' },
    caughtAs: /^P5: .* erased a row/,
  },
  'late-cancel': {
    patches: { 'late-cancel': 'if (!isCancellable(facts) || job.stage.erasure) {' },
    caughtAs: /^P5: .* could not be cancelled/,
  },
  'replay-counted': {
    patches: { 'replay-counted': 'const admission = { ...before.admission, at: now };' },
    caughtAs: /^P5: .* the brake allows/,
  },
  'check-before-erase': {
    patches: { 'check-before-erase': '' },
    caughtAs: /^P5: .* erased (under a hold|during the pause)/,
  },
  'alias-owner': {
    patches: { 'alias-owner': 'return { name, ref, key, claim, rival, conflicts: [] };' },
    caughtAs: /^P5: .* accepted with an alias/,
  },
  'alias-hold': {
    patches: { 'alias-hold': 'return false;' },
    caughtAs: /^P5: .* while its alias was held/,
  },
  'error-scrubbing': {
    patches: {
      'error-scrubbing':
        "return new Fault(classOfCode(label ?? '', $metadata?.httpStatusCode), (error as Error).message);",
    },
    caughtAs: /^P6/,
  },
};

const SHARED_ITEM_ERASED = /^P5: .* was shared before the last test/;
const OWN_ITEM_MISSED = /^P4: .* has a verdict on/;

/** Only a seed whose catalog has links can catch these. */
export const FOR_LINKS = {
  'sealed-values': {
    patches: { 'sealed-values': 'const sealed = JSON.stringify(entries);' },
    caughtAs: /^P6: A stored record/,
  },
  'link-chains': {
    patches: { 'link-chains': 'const rest = todo;' },
    caughtAs: OWN_ITEM_MISSED,
  },
  'values-kept': {
    patches: { 'values-kept': 'const first = refresh.start(NO_LINKS, false);' },
    caughtAs: OWN_ITEM_MISSED,
  },
  'shared-values': {
    patches: { 'shared-values': 'return { state, stage, todo };' },
    caughtAs: SHARED_ITEM_ERASED,
  },
  'sharing-afresh': {
    patches: {
      'sharing-afresh': 'const { state } = progress;',
      'sharing-unknown': "const state = { found, shared }; if (!dropShared) return { state, stage: 'drop', todo: [] };",
    },
    caughtAs: /^P4: .* (has a verdict on|and another left)/,
  },
  'refresh-each-round': {
    patches: {
      'refresh-each-round': "if (!task || (task.status !== 'done' && task.round !== job.round)) return 'due';",
    },
    caughtAs: SHARED_ITEM_ERASED,
  },
  'fresh-sharing': {
    patches: { 'fresh-sharing': 'const stale = false;' },
    caughtAs: SHARED_ITEM_ERASED,
  },
  'newer-refresh': {
    patches: { 'newer-refresh': 'const superseded = false;' },
    caughtAs: SHARED_ITEM_ERASED,
  },
  'unreadable-links': {
    patches: { 'unreadable-links': 'const problem = undefined;' },
    caughtAs: OWN_ITEM_MISSED,
  },
  'links-before-erasing': {
    patches: { 'links-before-erasing': 'const stop = undefined;' },
    caughtAs: SHARED_ITEM_ERASED,
  },
  'prefix-values': {
    patches: {
      'prefix-values': 'const safe = undefined;',
      'unreadable-links': 'const problem = undefined;',
      'links-before-erasing': 'const stop = undefined;',
    },
    caughtAs: /^P5: .* a neighbour's item from media/,
  },
  'foreign-key-order': {
    patches: { 'foreign-key-order': 'const children = [];' },
    caughtAs: /^P5: .* from projects before files/,
  },
  'retired-collects': {
    patches: { 'retired-collects': 'collects: () => true,' },
    caughtAs: /^P5: .* the next customer's items/,
  },
  'afresh-exception': {
    patches: { 'afresh-exception': 'const afresh = undefined;' },
    caughtAs: /^P4: .* may lack values/,
  },
  'linked-late': {
    patches: { 'linked-late': 'const linkedLate = undefined;' },
    caughtAs: /^P4: .* may lack values/,
  },
  'needed-pages': {
    patches: { 'needed-pages': 'const needed = new Set();' },
    caughtAs: /^P4: .* lacks a page/,
  },
  'cleanup-at-rest': {
    patches: { 'cleanup-at-rest': 'if (!task || from === undefined) return { writes: [], unfinished: false };' },
    caughtAs: /^(P4: .* lacks a page|recovery)/,
  },
  'cleanup-due': {
    patches: { 'cleanup-due': '' },
    caughtAs: /^recovery: .* keeps pages/,
  },
};

const FOR_SCANS = {
  'earlier-pages': {
    patches: { 'earlier-pages': "const isPresent = seen.status === 'present';" },
    caughtAs: /^P4: .* has a verdict on rows that no look/,
  },
};

const FOR_PARTS = {
  'wait-for-parts': {
    patches: {
      'wait-for-parts':
        "if (spare.length === 0 && parts.some(({ status }) => status === 'done')) return [joined(facts, task)];",
    },
    caughtAs: /^P5: .* before a part had ended/,
  },
  'part-counts': {
    patches: { 'part-counts': 'const counted = [];' },
    caughtAs: /^P4: .* its workers counted/,
  },
  'own-division': {
    patches: { 'own-division': 'return part?.partOf === taskIdOf(task);' },
    caughtAs: /^(P4: .* its workers counted|recovery)/,
  },
  'shared-rate': {
    patches: {
      'shared-rate':
        'const from = Math.max(now, this.own ?? now); this.own = from + (units / this.perSecond) * SECOND;',
    },
    caughtAs: /^rate: /,
  },
};

export const SAFEGUARDS = { ...GENERAL, ...FOR_PARTS, ...FOR_SCANS, ...FOR_LINKS };
