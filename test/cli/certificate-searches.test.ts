import { expect, test } from 'vitest';
import { certificatePage } from '../../cli/evidence/page.js';
import { certificateLines } from '../../cli/evidence/render.js';
import { AT, checked } from '../evidence/certificates.js';
import { printed } from './support.js';

const shown = async (fields?) => {
  const certificate = await checked(fields);
  return [printed(certificateLines(certificate)), await certificatePage(certificate)];
};

test('a certificate says what was searched, what was declared and what was left out', async () => {
  const searches = [
    {
      resources: ['files'],
      result: 'searched',
      searchedAt: AT,
      ...{ items: 1200, declared: 5, ownerless: 2 },
      notSearched: ['object bodies'],
      onlyWhereNamed: ['{alias.crm}', 'linked values'],
    },
    { resources: ['crm'], result: 'not-searched', notSearched: ["only the issuer's own function can read it"] },
  ];
  const [text, page] = await shown({ searches, declared: [{ match: 's3:files:<b>\u001b*', reason: 'Our logos.' }] });
  for (const each of [text, page]) {
    expect(each).toContain('1 of 2 stores was not searched whole');
    expect(each).toContain('1,200 items, 5 declared, 2 with no owner');
    expect(each).toMatch(
      /Not searched: object bodies.*the alias crm, linked values.*Not searched, because only.*Our logos/s,
    );
    expect(each).not.toContain('\u001b');
  }
  expect(page).not.toContain('<b>');
});

test('a certificate from before searches were made claims none', async () => {
  for (const each of await shown()) {
    expect(each).toContain('records no search of whole stores');
    expect(each).not.toContain('searched whole');
  }
});
