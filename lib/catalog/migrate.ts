// Format 1 had no links, and its identities held credentials. Its kinds are described here as they were, because
// loading imports no kind. A test holds these answers equal to the kinds' own.
import type { JsonObject } from '../core/json.js';
import type { CommonConfig, Place, Way } from '../stores/kind.js';
import { linkIn, parseTemplate } from '../stores/shared/template.js';
import type { Content, Stage } from './format.js';
import { identityOf, storeId } from './ids.js';
import { holds, type Linkable, lacking, linksOf, sourceTablesOf } from './links.js';
import { withLiteralText } from './literal-text.js';

export interface Format1Content
  extends Omit<Content, 'format' | 'templateSyntax' | 'links' | 'placeLists' | 'linkUses' | 'noTenantData'> {
  readonly format?: undefined;
}

const TEMPLATE_FIELDS = ['value', 'prefix', 'key', 'partitionKey', 'partitionKeyPrefix'] as const;

type TextField =
  | (typeof TEMPLATE_FIELDS)[number]
  | ('table' | 'index' | 'attribute' | 'generationField' | 'bucket' | 'url' | 'field' | 'function')
  | ('secret' | 'verifySecret' | 'column' | 'through' | 'foreignKey');

/** The fields of every kind of format 1. */
interface Config extends CommonConfig, Readonly<Partial<Record<TextField, string>>> {
  readonly tls?: boolean;
  readonly aliases?: readonly string[];
  readonly replicas?: readonly { readonly bucket?: string; readonly prefix?: string }[];
}

/** Text that was literal, and would now be read as a link or as the escape of one. */
function escaped(template: string): string {
  return template.replace(/(\{[A-Za-z][\w-]*)(\\*)(\.[^{}]+\})/g, (text, name, backslashes, field) =>
    backslashes || linkIn(text) ? `${name}\\${backslashes}${field}` : text,
  );
}

function withEscapes(config: Config): Config {
  const fields = TEMPLATE_FIELDS.flatMap((field) => (config[field] ? [[field, escaped(config[field])]] : []));
  const replicas = config.replicas?.map((each) => (each.prefix ? { ...each, prefix: escaped(each.prefix) } : each));
  return { ...config, ...Object.fromEntries(fields), ...(replicas && { replicas }) };
}

/** Names are hashed as they were stored, without escapes. */
function dataOf(config: Config, { table, index }: Config, { replica, location }: Place): JsonObject {
  const { generationField, value = '{tenant}' } = config;
  const start = config.prefix ?? config.partitionKeyPrefix;
  const template = parseTemplate(start ?? config.key ?? config.partitionKey ?? value);
  const match = start ? 'prefix' : 'exact';
  switch (config.kind) {
    case 'dynamodb':
      return { table, index, attribute: config.attribute, template, match, generationField };
    case 'postgres': {
      const { secret, column, through, foreignKey } = config;
      return { secret, table, ways: [{ column, template: column && template, through, foreignKey }], generationField };
    }
    case 's3': {
      const own = config.replicas?.find(({ bucket }) => bucket === replica)?.prefix;
      return { bucket: replica ?? config.bucket, template: own ? parseTemplate(own) : template, match };
    }
    case 'redis':
      return { server: /\/\/(\S+)/.exec(location)?.[1], template, match };
    case 'opensearch':
      return { host: new URL(config.url ?? '').host, index, field: config.field, template, generationField };
    case 'lambda':
      return { function: config.function, aliases: [...new Set(config.aliases)].sort() };
    default:
      return { location };
  }
}

/** Only `through` made links, so only tables take part. A direct way's space is never read. */
function linkableOf({ secret, region, table, through, value = '{tenant}' }: Config): Linkable {
  const way: Way = through
    ? { field: 'through', through }
    : { field: 'value', template: value, match: 'exact', space: '' };
  return { ways: [way], table: { kind: 'postgres', secret, region, table } };
}

function storeOf({ kind, secret, verifySecret, region, roleArn, verifyRoleArn, tls = true }: Config): string {
  return storeId(kind, { secret, verifySecret, region, roleArn, verifyRoleArn, tls });
}

export function fromFormat1(content: Format1Content): Content {
  const linkless = Object.entries(content.resources).map(([name, config]) => [name, withEscapes(config)]);
  const configs = new Map<string, Config>(Object.entries(withLiteralText(Object.fromEntries(linkless))));
  const tables = new Map(
    [...configs].filter(([, { kind }]) => kind === 'postgres').map(([name, config]) => [name, linkableOf(config)]),
  );
  const byAlias = lacking(tables, (way) => holds(way, 'tenant'));
  const stages = content.stages.map((stage): Stage => {
    const config = configs.get(stage.resource) as Config;
    const { kind } = config;
    const table = tables.get(stage.resource);
    const sources = table ? sourceTablesOf(table, tables) : [];
    return {
      ...stage,
      identities: stage.places.map((place) =>
        identityOf({
          kind,
          region: place.region,
          data: dataOf(config, content.resources[stage.resource] as Config, place),
          sources,
        }),
      ),
      formerIdentities: stage.identities,
      ...(table && { store: storeOf(config), usesTenantId: !byAlias.has(stage.resource) }),
      ...(kind === 'lambda' && { opaque: true }),
    };
  });
  return {
    ...content,
    format: 2,
    templateSyntax: 2,
    resources: Object.fromEntries(configs),
    stages,
    ...linksOf(tables),
    noTenantData: [],
  };
}
