import { randomUUID } from 'node:crypto';
import { openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CliError } from '../errors.js';

const BLOCK_BYTES = 16 * 1024;
/** The most that UTF-8 takes for one UTF-16 unit. */
const BYTES_IN_UNIT = 3;

type Block = readonly [start: number, length: number];

/** One file for all of the process's spools. It has no name, so no tenant's id is left behind, however the process ends. */
let file: { readonly fd: number; size: number } | undefined;

function openNameless(): number {
  const path = join(tmpdir(), `closeout-${randomUUID()}`);
  const fd = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return fd;
}

function store(bytes: Buffer): Block {
  try {
    file ??= { fd: openNameless(), size: 0 };
    writeFileSync(file.fd, bytes);
  } catch (error) {
    const { message } = error as Error;
    throw new CliError(
      `Could not write a temporary file: ${message}. Set TMPDIR to a folder with room.\nNothing was sent.`,
    );
  }
  file.size += bytes.length;
  return [file.size - bytes.length, bytes.length];
}

function load([start, length]: Block): string {
  const bytes = Buffer.allocUnsafe(length);
  if (!file || readSync(file.fd, bytes, 0, length, start) !== length)
    throw new CliError('A temporary file was cut short.');
  return bytes.toString();
}

/** A list of lines that can be read any number of times. All but the last few are on disk. */
export class Spool implements Iterable<string> {
  private readonly blocks: Block[] = [];
  private buffer = Buffer.allocUnsafe(BLOCK_BYTES);
  private used = 0;

  /** The line must hold no line feed. */
  add(line: string): void {
    const most = line.length * BYTES_IN_UNIT + 1;
    if (this.used + most > this.buffer.length) {
      if (this.used > 0) this.blocks.push(store(this.buffer.subarray(0, this.used)));
      if (most > this.buffer.length) this.buffer = Buffer.allocUnsafe(most);
      this.used = 0;
    }
    this.used += this.buffer.write(`${line}\n`, this.used);
  }

  *[Symbol.iterator](): Iterator<string> {
    for (const block of this.blocks) yield* load(block).split('\n').slice(0, -1);
    yield* this.buffer.toString('utf8', 0, this.used).split('\n').slice(0, -1);
  }
}
