import { readFileSync, writeFileSync } from 'node:fs';
import { parseCatalog } from '../../lib/catalog/parse.js';
import type { Draft } from '../../lib/discovery/draft.js';
import { updatedText } from '../../lib/discovery/update.js';
import { adviceLines, catalogText } from '../../lib/discovery/yaml.js';
import { EXIT } from '../errors.js';
import type { Output } from '../output.js';

const counted = (count: number, thing: string): string => `${count} ${thing}${count === 1 ? '' : 's'}`;

function summary({ resources, open }: Draft): string {
  return `${counted(resources.length, 'resource')} and ${counted(open.length, 'open question')}`;
}

function resultOf(catalog: string, { open }: Draft): object {
  return { catalog, open: open.map(({ match, why }) => ({ match, why })) };
}

export function showDraft(output: Output, draft: Draft): void {
  const text = catalogText(draft);

  output.result(resultOf(text, draft), text.trimEnd().split('\n'));
  // After it is printed, so that a fault in one line does not cost the others.
  if (draft.resources.length > 0) parseCatalog(text, 'the draft');
  if (!output.json) output.note(`Drafted ${summary(draft)}. Review them, then run closeout validate.`);
}

/** Fails while anything is unaccounted for, so that committing a question does not silence it. */
export function updateCatalog(output: Output, file: string, draft: Draft): void {
  const before = readFileSync(file, 'utf8');
  const text = updatedText(before, draft);
  if (text !== before) {
    parseCatalog(text, `${file} (not written)`);
    writeFileSync(file, text);
  }
  const { resources, open, advice } = draft;
  const isNew = resources.length + open.length > 0;
  const lines = [
    `${file} lacked ${summary(draft)}.`,
    ...resources.map(({ name, evidence }) => `  added ${name}: ${evidence}`),
    ...open.map(({ match, why }) => `  open  ${match}: ${why}`),
    ...adviceLines(advice),
  ];
  output.result(resultOf(text, draft), isNew ? lines : [`${file} accounts for everything that was read.`]);
  if (isNew) process.exitCode = EXIT.failure;
}
