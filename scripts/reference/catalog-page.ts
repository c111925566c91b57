import type { z } from 'zod';
import { TEMPLATE_HELP } from '../../lib/stores/kind.js';
import { KINDS } from '../../lib/stores/kinds.js';
import { catalogJsonSchema } from '../catalog-schema.js';

type Schema = z.core.JSONSchema.JSONSchema;

const asSchema = (schema: unknown): Schema => (typeof schema === 'object' && schema ? (schema as Schema) : {});
const variantsOf = (section: unknown): Schema[] => asSchema(asSchema(section).additionalProperties).anyOf ?? [];
const kindOf = ({ properties }: Schema): string => String(asSchema(properties?.kind).const);

/** Markdown would take a placeholder's `*` or `_` for emphasis. */
const escaped = (text: string): string => text.replace(/[*_<]/g, '\\$&');

/** One list item for each key, with the keys inside it named at its end. */
function itemsOf({ properties = {}, required = [] }: Schema): string[] {
  return Object.entries(properties).map(([key, property]) => {
    const schema = asSchema(property);
    const { description = '', default: fallback, enum: choices } = schema;
    const inner = Object.keys(asSchema(schema.items ?? schema).properties ?? {});
    const notes = [
      required.includes(key) && 'required',
      description.includes(TEMPLATE_HELP) && 'template',
      choices?.join('/'),
      String(fallback ?? '') && `default \`${fallback}\``,
    ].filter(Boolean);
    const text = escaped(description.replace(` ${TEMPLATE_HELP}`, ''));
    const keys = inner.length > 0 ? ` Keys: ${inner.map((name) => `\`${name}\``).join(', ')}.` : '';
    return `- \`${key}\`${notes.length > 0 ? ` (${notes.join(', ')})` : ''}: ${text}${keys}`;
  });
}

function sharedItems(variants: readonly Schema[]): string[] {
  const [first = [], ...others] = variants.map(itemsOf);
  return first.filter((item) => others.every((items) => items.includes(item)));
}

/** Describes a key once: a later kind that describes it in the same words only names it. */
function kindSections(variants: readonly Schema[]): string[] {
  const shared = sharedItems(variants);
  const describedBy = new Map<string, string>();
  return variants.flatMap((variant) => {
    const kind = kindOf(variant);
    const items = itemsOf(variant).filter((item) => !shared.includes(item));
    const repeated = items.filter((item) => describedBy.has(item));
    const own = items.filter((item) => !describedBy.has(item));
    const references = [...new Set(repeated.map((item) => describedBy.get(item)))].map((earlier) => {
      const keys = repeated.filter((item) => describedBy.get(item) === earlier).map((item) => /`\w+`/.exec(item));
      return `- As for \`${earlier}\`: ${keys.join(', ')}.`;
    });
    for (const item of own) describedBy.set(item, kind);
    const rate = KINDS[kind as keyof typeof KINDS].defaultRate?.toLocaleString('en-US') ?? 'unlimited';
    return [`### ${kind}`, [...own, ...references, `- Default \`ratePerSecond\`: ${rate}.`].join('\n')];
  });
}

export function catalogPage(): string[] {
  const { policy, resources, exceptions, noTenantData, settlement } = catalogJsonSchema().properties ?? {};
  const heading = (name: string, section: unknown): string[] => [`## ${name}`, `${asSchema(section).description}`];
  const exceptionKinds = variantsOf(exceptions);
  const kindNames = exceptionKinds.map((variant) => `\`${kindOf(variant)}\``).join(', ');
  return [
    '# Catalog keys',
    'A _template_ takes [placeholders](../catalog.md#locators).',
    ...heading('policy', policy),
    itemsOf(asSchema(policy)).join('\n'),
    ...heading('resources', resources),
    sharedItems(variantsOf(resources)).join('\n'),
    ...kindSections(variantsOf(resources)),
    ...heading('noTenantData', noTenantData),
    itemsOf(asSchema(asSchema(noTenantData).items)).join('\n'),
    ...heading('exceptions', exceptions),
    `Kinds: ${kindNames}.`,
    [...new Set(exceptionKinds.flatMap(itemsOf))].join('\n'),
    ...heading('settlement', settlement),
    itemsOf(asSchema(settlement)).join('\n'),
  ];
}
