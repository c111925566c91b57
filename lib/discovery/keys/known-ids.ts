import { idProblem, type TenantIdFormat } from '../../core/tenant-id.js';
import { isCommonId } from '../../stores/coverage/common-ids.js';
import type { Span } from '../../stores/coverage/tokens.js';

export interface Occurrence extends Span {
  readonly id: string;
  /** With the fold that gives this spelling. */
  readonly placeholder: string;
}

const TOKEN = /[\p{L}\p{N}]+/gu;
const MAX_TOKENS_IN_ID = 8;
const NO_WORDS: ReadonlySet<string> = new Set();

/** Such an id, as `42` or `test`, turns up by chance. */
export const isCommon = (id: string): boolean => isCommonId(id, NO_WORDS);

/** The narrowest format that all the examples have. */
export function formatOf(examples: readonly string[]): TenantIdFormat {
  const fits = (format: TenantIdFormat): boolean => examples.every((id) => !idProblem(id, format));
  return (examples.length > 0 && (['uuid', 'integer'] as const).find(fits)) || 'text';
}

/** The example ids, and those of other tenants that trusted locators have read. */
export class KnownIds {
  readonly examples: readonly string[];
  private readonly spellings = new Map<string, Pick<Occurrence, 'id' | 'placeholder'>>();

  constructor(examples: readonly string[]) {
    this.examples = examples;
    for (const id of examples) {
      this.spellings.set(id.toUpperCase(), { id, placeholder: '{tenant|upper}' });
      this.spellings.set(id.toLowerCase(), { id, placeholder: '{tenant|lower}' });
    }
    for (const id of examples) this.spellings.set(id, { id, placeholder: '{tenant}' });
  }

  learn(id: string): void {
    if (!this.spellings.has(id)) this.spellings.set(id, { id, placeholder: '{tenant}' });
  }

  has(text: string): boolean {
    return this.spellings.has(text);
  }

  /** Those in a text as whole tokens, from the left. Where `acme` and `acme-test` both start, it is the longer. */
  in(text: string): Occurrence[] {
    const tokens = Array.from(text.matchAll(TOKEN), ({ 0: token, index }) => [index, index + token.length] as const);
    const found: Occurrence[] = [];
    for (const [n, [start]] of tokens.entries()) {
      if (start < (found.at(-1)?.end ?? 0)) continue;
      for (const [, end] of tokens.slice(n, n + MAX_TOKENS_IN_ID).reverse()) {
        const known = this.spellings.get(text.slice(start, end));
        if (!known) continue;
        found.push({ ...known, start, end });
        break;
      }
    }
    return found;
  }
}
