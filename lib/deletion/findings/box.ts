import { deflateSync, inflateSync } from 'node:zlib';
import type { Cipher } from '../../core/ports.js';
import type { FindingDetails } from '../../tasks/evidence.js';

export type WholeFinding = FindingDetails & {
  /** The text that the job's records have in its place, before the label. */
  readonly summary: string;
  readonly text: string;
  /** A drift's real name. */
  readonly name?: string;
};

/** Whole findings, by id. */
export type Box = Readonly<Record<string, WholeFinding>>;

/** The same for one name or text throughout a job, so that an attestation holds from one round to the next. */
export function findingId(cipher: Cipher, text: string): string {
  return cipher.digest(text).slice(0, 12);
}

/** A task's item of 400 KB also holds a cursor and the evidence of every target in its store. */
const MAX_DEFLATED_BYTES = 64_000;

function nameOnly({ summary, name }: WholeFinding): WholeFinding {
  return { summary, name, text: `${summary} The job had no room for more. To see it, run closeout plan.` };
}

/** The box, and then ever less of it: examples go first, and names last. */
function* abridgements(box: Box): Generator<Box> {
  const findings = Object.entries(box);
  yield box;
  const brief = findings.map(([id, finding]) => [id, { ...finding, examples: undefined }] as const);
  for (let kept = brief.length; kept > 0; kept >>= 1) {
    yield Object.fromEntries(brief.map(([id, finding], at) => [id, at < kept ? finding : nameOnly(finding)]));
  }
  for (let kept = brief.length; ; kept >>= 1) {
    yield Object.fromEntries(brief.slice(0, kept).map(([id, finding]) => [id, nameOnly(finding)]));
  }
}

export function sealBox(cipher: Cipher, box: Box): string {
  const boxes = abridgements(box);
  for (;;) {
    const deflated = deflateSync(JSON.stringify(boxes.next().value));
    if (deflated.length <= MAX_DEFLATED_BYTES) return cipher.seal(deflated.toString('base64'));
  }
}

/** Empty if it was sealed under a key that the job has dropped, as it does before a late replay. */
export function openBox(cipher: Cipher, sealed: string | undefined): Box {
  if (sealed === undefined) return {};
  try {
    return JSON.parse(inflateSync(Buffer.from(cipher.open(sealed) as string, 'base64')).toString()) as Box;
  } catch {
    return {};
  }
}
