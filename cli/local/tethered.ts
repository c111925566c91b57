// Processes and folders that cannot outlive this process. Each is watched by a shell that reads a pipe from here:
// however this process ends, SIGKILL included, the kernel closes the pipe and the shell clears up.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CliError } from '../errors.js';

const KILL_GROUP_WHEN_PIPE_CLOSES = '(read -r _ <&3; kill -s KILL 0) & exec "$@" 3<&-';
// With no line to read, its owner has died, and the processes that write to the folder need a moment to follow.
const REMOVE_WHEN_PIPE_CLOSES = 'read -r _ || sleep 1; rm -rf -- "$1"';
const OUTPUT_TAIL = 4000;

export interface Scratch {
  readonly path: string;
  remove(): Promise<void>;
}

export function scratchFolder(prefix: string = join(tmpdir(), 'closeout-')): Scratch {
  const path = mkdtempSync(prefix);
  const remover = spawn('/bin/sh', ['-c', REMOVE_WHEN_PIPE_CLOSES, 'closeout', path], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const removed = once(remover, 'close');
  return {
    path,
    async remove() {
      if (remover.stdin.writable) remover.stdin.end('\n');
      await removed;
    },
  };
}

export interface Launch {
  readonly command: readonly string[];
  /** Where its output is kept. */
  readonly folder: string;
  /** By default it runs in `folder`. */
  readonly cwd?: string;
  readonly env: NodeJS.ProcessEnv;
}

export interface Tethered {
  readonly pid: number | undefined;
  /** Its exit code, or null if it was killed. Whatever it started is killed with it. */
  readonly ended: Promise<number | null>;
  /** The end of what it has printed. */
  output(): Promise<string>;
  stop(): Promise<void>;
}

export function startTethered({ command, folder, cwd = folder, env }: Launch): Tethered {
  const logPath = join(folder, 'output.log');
  const log = openSync(logPath, 'w');
  // Detached, it leads a process group of its own, which holds its watcher and all that it starts.
  const child = spawn('/bin/sh', ['-c', KILL_GROUP_WHEN_PIPE_CLOSES, 'closeout', ...command], {
    cwd,
    env,
    detached: true,
    stdio: ['ignore', log, log, 'pipe'],
  });
  closeSync(log);
  const cut = (): void => void child.stdio[3]?.destroy();
  child.once('exit', cut);
  const ended = once(child, 'close').then(([code]) => code as number | null);
  return {
    pid: child.pid,
    ended,
    output: async () => (await readFile(logPath, 'utf8')).slice(-OUTPUT_TAIL).trim(),
    async stop() {
      cut();
      await ended;
    },
  };
}

/** Runs a command to its end. If it fails, the error is `failure` followed by what it printed. */
export async function runTethered(launch: Launch, failure: string, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  const child = startTethered(launch);
  signal?.addEventListener('abort', child.stop);
  const code = await child.ended;
  signal?.removeEventListener('abort', child.stop);
  signal?.throwIfAborted();
  if (code !== 0) throw new CliError(`${failure}\n${await child.output()}`.trim());
}
