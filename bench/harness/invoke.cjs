// Loads one function's bundle and invokes it for each message from the parent, as Lambda's runtime would.
const { readFileSync } = require('node:fs');

const bootMs = performance.now();
const { handler } = require(process.argv[2]);
const loadMs = performance.now() - bootMs;

// getrusage would include the parent's size at the fork.
const peakMb = () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]) / 1024;

let liveMb = 0;
function sampleHeap() {
  global.gc();
  const { heapUsed, external } = process.memoryUsage();
  liveMb = Math.max(liveMb, (heapUsed + external) / 2 ** 20);
  // After the collection, so that most of the time is left for the work.
  setTimeout(sampleHeap, 100).unref();
}
if (global.gc) sampleHeap();

process.on('message', async ({ event, timeoutMs }) => {
  const [started, cpuBefore] = [performance.now(), process.cpuUsage()];
  const reply = await handler(event, { getRemainingTimeInMillis: () => started + timeoutMs - performance.now() });
  const { user, system } = process.cpuUsage(cpuBefore);
  process.send({ reply, ms: performance.now() - started, cpuMs: (user + system) / 1000, peakMb: peakMb(), liveMb });
});
process.on('disconnect', () => process.exit());
process.send({ bootMs, loadMs });
