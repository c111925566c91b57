import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { scratchFolder } from '../cli/local/tethered.js';
import { atMost, type Benchmark, count, duration, times } from './harness/figures.js';

const CLI = join(import.meta.dirname, '../dist/closeout.js');
const REPORT_USAGE = `data:text/javascript,process.on('exit',()=>console.error(JSON.stringify(process.resourceUsage())))`;
const MAPPING = ['entryId=id', 'tenantId=tenant (metadata)', 'amount=Net', 'effectiveAt=Created (UTC)'];
const TENANTS = 5000;

/** Stripe's balance transactions. Returns their sum in cents. */
function writeExport(file: string, lines: number) {
  let [text, sum] = ['id,Type,Amount,Fee,Net,Currency,Created (UTC),tenant (metadata)\n', 0];
  for (let n = 1; n <= lines; n++) {
    const cents = 100 + ((n * 7919) % 100_000);
    const at = new Date(Date.UTC(2020, 0, 1) + n * 31_000).toISOString().slice(0, 19).replace('T', ' ');
    const [gross, net] = [cents + 30, cents].map((each) => (each / 100).toFixed(2));
    text += `txn_${n.toString(36).padStart(24, '0')},charge,${gross},0.30,${net},usd,${at},tenant-${n % TENANTS}\n`;
    sum += cents;
    if (n % 10_000 > 0 && n < lines) continue;
    appendFileSync(file, text);
    text = '';
  }
  return sum;
}

/** The CLI alone is measured: what it sends goes to a server that only adds it up. */
async function importOf(folder: string, lines: number) {
  const file = join(folder, `${lines}.csv`);
  const written = writeExport(file, lines);
  let received = 0;
  const server = createServer(async (request, response) => {
    const { entries } = (await json(request)) as { entries?: { amount: string }[] };
    for (const { amount } of entries ?? []) received += Number(amount);
    response.end(JSON.stringify(entries ? { booked: entries.length, duplicates: 0 } : { opens: [], similar: [] }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    const api = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const options = [...MAPPING.flatMap((each) => ['--map', each]), '--set', 'account=sales', '--api', api, '--json'];
    const startedAt = performance.now();
    const { stdout, stderr } = await promisify(execFile)(process.execPath, [
      '--import',
      REPORT_USAGE,
      CLI,
      'ledger',
      'import',
      file,
      ...options,
    ]);
    assert.deepEqual([JSON.parse(stdout).booked, received], [lines, written]);
    const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr.trim().split('\n').at(-1));
    return {
      lines,
      ms: performance.now() - startedAt,
      cpuMs: (userCPUTime + systemCPUTime) / 1000,
      peakMb: maxRSS / 1024,
    };
  } finally {
    server.close().closeAllConnections();
  }
}

/** It runs once, whatever `--runs` says. */
const benchmark: Benchmark = async ({ scale }) => {
  const scratch = scratchFolder();
  try {
    const small = await importOf(scratch.path, Math.round(100_000 * scale));
    const large = await importOf(scratch.path, small.lines * 10);
    return [
      ...[small, large].map(({ lines, ms, cpuMs, peakMb }) => ({
        work: `Importing ${count(lines)} lines, to an API that answers at once`,
        figure: `${duration(ms)} (${duration(cpuMs)} of CPU), peak ${count(peakMb)} MB`,
        target: atMost(peakMb, 256, ' MB'),
      })),
      {
        work: 'Importing 10x the lines',
        figure: `${times(large.ms / small.ms)} the time, ${times(large.peakMb / small.peakMb)} the memory`,
        target: atMost(large.ms / small.ms, 12),
      },
    ];
  } finally {
    await scratch.remove();
  }
};

export default benchmark;
