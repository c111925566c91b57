import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { customerPage } from '../../cli/evidence/customer-page.js';
import { KINDS } from '../../lib/stores/kinds.js';
import { customersCertificate, HELP_DESK } from '../evidence/customer-worlds.js';
import { launchChromium } from '../support/chromium.js';
import { seededWorld } from '../support/world.js';

let browser;
let small;
beforeAll(async () => {
  browser = await launchChromium();
  const { world } = seededWorld(HELP_DESK);
  small = await customersCertificate(world, (await world.close('acme', { reference: 'DSR-17' })).deletionJobId);
});
afterAll(() => browser?.close());

const TOPICS = ['Tickets', 'Chat messages', 'Call recordings', 'Billing contacts', 'Webhook deliveries', 'Saved views'];
const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const categories = (count, more = '') =>
  many(count, (n) => ({ description: `${TOPICS[n % 6]} ${n}${more}`, result: 'absent', deleted: n ** 2 }));
const kept = (count, safeguard) =>
  many(count, (n) => ({ ...small.certificate.kept[n % 2], safeguard, categories: many(n + 1, (each) => each) }));
const searches = (count) =>
  [...new Set(Object.values(KINDS).map(({ plainWords }) => plainWords.stores))].slice(0, count).map((description) => ({
    description,
    stores: 3,
    searched: 2,
    leftOut: ['object bodies, metadata and tags', 'key names in access logs and inventories'],
    notSearchedBecause: ['it is a replica, and its original was searched'],
    onlyWhereNamed: true,
  }));

const CASES = {
  small: [() => ({}), 'Uploaded files'],
  'two dozen categories': [
    () => ({ categories: categories(24), kept: kept(9, 'Locked.'), searches: searches(10) }),
    'Tickets 0',
  ],
  '150 categories': [
    () => ({ categories: categories(150), kept: kept(3, 'Locked.'), searches: searches(4) }),
    'Tickets 0',
  ],
  'long counts': [() => ({ categories: categories(400), kept: kept(40, 'Locked.') }), 'more categories'],
  'the most of everything': [
    () => ({
      issuer: { name: 'W'.repeat(200), contact: '字'.repeat(200) },
      categories: categories(1000, ' and whatever was attached to them'.repeat(5)),
      kept: kept(150, 'Only a restore by two administrators can read it. '.repeat(8)),
      searches: searches(10),
    }),
    'more categories',
  ],
};

test.each(Object.keys(CASES))(
  "a customer's certificate prints on two pages at most, and fits a phone: %s",
  async (name) => {
    const [fields, shown] = CASES[name];
    const page = await browser.newPage({ viewport: { width: 375, height: 800 } });
    const certificate = { ...small.certificate, ...fields() };
    await page.setContent(await customerPage({ ...small, certificate }, 'Acme Corporation Ltd'));
    expect(await page.innerText('body')).toContain(shown);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(375);
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `certificate, ${name}.png`), fullPage: true });
    for (const format of ['A4', 'Letter']) {
      const pdf = await page.pdf({ format });
      if (folder) writeFileSync(join(folder, `certificate, ${name}, ${format}.pdf`), pdf);
      expect(pdf.toString('latin1').match(/\/Type \/Page\b/g).length).toBeLessThanOrEqual(2);
    }
    await page.close();
  },
);
