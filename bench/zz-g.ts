import { closeOne, sweepOnce } from '../test/deletion/growth.js';

for (const n of [10, 20, 20, 200]) console.log(n, JSON.stringify(await closeOne(n)));
for (const n of [10, 100]) console.log(n, JSON.stringify(await sweepOnce(n, 10)));
