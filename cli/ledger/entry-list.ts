import { crc32 } from 'node:zlib';
import type { EntryBody } from '../../lib/api/routes/ledger.js';
import { FIELDS, type Problems, quoted } from './parsing.js';
import { Spool } from './spool.js';

export interface FileEntry {
  readonly line: number;
  readonly entry: EntryBody;
}

/** Entries with one id are in one part, so repeats are found with only that part in memory. */
const PARTS = 256;

type Stored = [line: number, rowDigest: number, string, string, string, string, string, string];

function parse(text: string): FileEntry & { readonly rowDigest: number } {
  const [line, rowDigest, entryId, tenantId, account, currency, amount, effectiveAt]: Stored = JSON.parse(text);
  return { line, rowDigest, entry: { entryId, tenantId, account, currency, amount, effectiveAt } };
}

/** A file's entries in their order, on disk. What is sent is read from here, so it is what was checked. */
export class EntryList implements Iterable<FileEntry> {
  private readonly all = new Spool();
  private readonly parts: Spool[] = [];
  private lastLine = 0;
  /** One bit for each line. */
  private repeated = new Uint8Array();

  add({ line, entry }: FileEntry, rowDigest = 0): void {
    const text = JSON.stringify([line, rowDigest, ...FIELDS.map((field) => entry[field])]);
    const part = crc32(entry.entryId) % PARTS;
    this.parts[part] ??= new Spool();
    this.parts[part].add(text);
    this.all.add(text);
    this.lastLine = line;
  }

  /** Leaves only the first entry of each id. Returns how many rows repeat one exactly; any other is a problem. */
  dropRepeats(problems: Problems, advice: string): number {
    this.repeated = new Uint8Array((this.lastLine >> 3) + 1);
    let repeats = 0;
    for (const part of this.parts.filter(Boolean)) {
      const firsts = new Map<string, ReturnType<typeof parse>>();
      for (const text of part) {
        const each = parse(text);
        const { line, entry } = each;
        const first = firsts.get(entry.entryId);
        if (!first) {
          firsts.set(entry.entryId, each);
          continue;
        }
        this.repeated[line >> 3] = (this.repeated[line >> 3] ?? 0) | (1 << (line & 7));
        const changed = FIELDS.filter((field) => first.entry[field] !== entry[field]);
        if (changed.length === 0 && first.rowDigest === each.rowDigest) repeats++;
        else {
          const how = changed.length > 0 ? `with another ${changed.join(' and ')}` : 'whose other columns differ';
          const message = `entryId ${quoted(entry.entryId)} is also on line ${first.line}, ${how}.${advice}`;
          problems.add({ line, field: 'entryId', message });
        }
      }
    }
    return repeats;
  }

  *[Symbol.iterator](): Iterator<FileEntry> {
    for (const text of this.all) {
      const { line, entry } = parse(text);
      if (!((this.repeated[line >> 3] ?? 0) & (1 << (line & 7)))) yield { line, entry };
    }
  }
}
