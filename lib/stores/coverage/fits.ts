import type { Item, Rule } from './items.js';
import { type Reading, readerOf, type Tenancy } from './reading.js';

/** How an item fits one rule. */
export interface Fit extends Reading {
  readonly rule: Rule;
}

export function textsOf({ keys, fields = [] }: Item, name: string): string[] {
  const texts: string[] = [];
  for (const [each, text] of keys) if (each === name) texts.push(text);
  for (const [each, text] of fields) if (each === name) texts.push(text);
  return texts;
}

/** Neither `set` nor `member` says whose an item is. */
export function keepsItem({ member, isOverwritten }: Rule): boolean {
  return member !== undefined || isOverwritten !== undefined;
}

const PRECEDENCE: readonly Reading['whose'][] = ['other', 'earlier', 'subject', 'anyone'];

function both(a: Reading, b: Reading): Reading {
  const whose = PRECEDENCE.find((each) => each === a.whose || each === b.whose) as Reading['whose'];
  return { ids: [...a.ids, ...b.ids], linked: a.linked ?? b.linked, whose };
}

/** Under `member`, an item fits if it is one of the rule's sets, whoever its members are. */
export function fitterOf(rule: Rule, tenancy: Tenancy): (item: Item) => Fit | undefined {
  const tests = rule.tests.map((test) => ({ on: test.on, read: readerOf(test, tenancy) }));
  const { member, generationField } = rule;
  const generation = String(tenancy.subject.generation);
  return (item) => {
    let reading: Reading | undefined;
    for (const { on, read } of tests) {
      let best: Reading | undefined;
      for (const text of textsOf(item, on)) {
        const each = read(text);
        if (each && (!best || each.whose === 'subject')) best = each;
      }
      if (!best) return undefined;
      reading = reading ? both(reading, best) : best;
    }
    if (rule.appliesTo?.(item) === false) return undefined;
    if (member && !reading && textsOf(item, member.on).length === 0) return undefined;
    reading ??= { ids: [], whose: 'anyone' };
    const isEarlier =
      generationField && reading.whose !== 'other' && !textsOf(item, generationField).includes(generation);
    return { ids: reading.ids, linked: reading.linked, whose: isEarlier ? 'earlier' : reading.whose, rule };
  };
}
