// Whether a field, a column or a key's segment is named for a kind of id.

const WORD = /\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|\p{Lo}+/gu;
const ID_WORD = /^(?:id|ids|uuid|uuids|guid|key|keys|slug|s)$/;

/** The likeliest first. Any other word before an id says what is stored, as `exports/{tenant}` does. */
export const WORDS_FOR_TENANT: readonly string[] =
  'tenant t org organization organisation workspace ws company merchant shop account team site client customer'.split(
    ' ',
  );

function singular(word: string): string {
  return word.length <= 3 ? word : word.replace(/ies$/, 'y').replace(/(?<=ss|x|ch|sh)es$|(?<!s)s$/, '');
}

/** `ownerOrgIds` gives `owner` and `org`, and so does `owner_orgid`. */
export function wordsOf(name: string): string[] {
  const words = (name.match(WORD) ?? []).map((word) => word.toLowerCase());
  while (ID_WORD.test(words.at(-1) ?? '')) words.pop();
  return words.map((word, n) => singular(n === words.length - 1 ? word.replace(/(?<=...)ids?$/, '') : word));
}

/** What a name says its ids are of: `org` for `org_id`, `orgID` and `ORGS`. It is empty for a bare `id`. */
export function nameOf(name: string): string {
  return wordsOf(name).join('');
}

/** As `org_id`, `parentOrg` and `meta.orgIds` are for `org`. `names` come from `nameOf`. */
export function isNamedFor(name: string, names: readonly string[]): boolean {
  const words = wordsOf(name);
  return words.some((_, n) => names.includes(words.slice(n).join('')));
}
