import type { ConfigProblem } from '../kind.js';
import { areDisjoint, names } from '../shared/field-values.js';
import { linkIn } from '../shared/template.js';
import { addressProblems } from './address.js';
import { outlives, type Peers, type SqlConfig, type SqlWay, sameDatabase, waysOf } from './config.js';

// A resource names rows of a table, members of their arrays, or a whole schema. Each form has keys of its own.

const NOT_WITH_MEMBER = ['value', 'through', 'foreignKey', 'anyOf', 'set', 'generationField'] as const;
const NOT_WITH_SCHEMA = ['table', 'column', 'member', 'where', 'allowTriggers', ...NOT_WITH_MEMBER] as const;

function refused(config: SqlConfig, fields: readonly (keyof SqlConfig)[], message: string): ConfigProblem[] {
  return fields.filter((field) => config[field] !== undefined).map((field) => ({ field, message }));
}

function schemaProblems(config: SqlConfig, schema: string): ConfigProblem[] {
  const found = refused(
    config,
    NOT_WITH_SCHEMA,
    'cannot be used with schema, which is dropped whole. Remove one of them',
  );
  if (linkIn(schema)) found.push({ field: 'schema', message: 'cannot hold a link. Use {tenant} or {alias.NAME}' });
  if (/^["`]/.test(schema)) found.push({ field: 'schema', message: 'must be written without quotes, as ws_{tenant}' });
  return found;
}

function formProblems(config: SqlConfig): ConfigProblem[] {
  const { schema, table, member, column } = config;
  if (schema !== undefined) return schemaProblems(config, schema);
  const found = table ? [] : [{ field: 'table', message: 'is required' }];
  if (member === undefined) return found;
  if (!column) found.push({ field: 'member', message: 'needs column, to say which array it is in' });
  return [...found, ...refused(config, NOT_WITH_MEMBER, 'cannot be used with member. Give it a resource of its own')];
}

function throughProblem(config: SqlConfig, through: string, peers: Peers): string | undefined {
  const parent = Object.hasOwn(peers, through) ? peers[through] : undefined;
  if (!parent) return `must be the name of another ${config.kind} resource, not of a table`;
  if (parent.schema) return `cannot follow ${through}, which drops a schema. Name a resource with a table`;
  if (!sameDatabase(config, parent)) return `needs the same secret, region and roleArn as ${through}`;
  if (outlives(config, parent)) {
    return `keeps rows that refer to ${through}, so their foreign key would block its erasure. Retain ${through} as long`;
  }
  return undefined;
}

/** `field` is relative to the way. */
function wayProblems(way: SqlWay, config: SqlConfig, peers: Peers): ConfigProblem[] {
  const { column, through, value, foreignKey, where } = way;
  const found: ConfigProblem[] = [];
  if (column && through) found.push({ field: 'through', message: 'cannot be used with column. List both in anyOf' });
  if (value && !column) found.push({ field: 'value', message: 'works only with column' });
  if (foreignKey && !through) found.push({ field: 'foreignKey', message: 'works only with through' });
  if (names(where, column) || names(config.where, column)) {
    found.push({ field: 'column', message: 'is also in where. Remove it there; value says what this column equals' });
  }
  if (areDisjoint(where, config.where)) {
    found.push({ field: 'where', message: "contradicts the resource's own where, so no row fits. Remove one of them" });
  }
  const message = through && throughProblem(config, through, peers);
  return message ? [...found, { field: 'through', message }] : found;
}

function anyOfProblems(config: SqlConfig, anyOf: readonly SqlWay[], peers: Peers): ConfigProblem[] {
  const beside = (['column', 'value', 'through', 'foreignKey'] as const)
    .filter((field) => config[field])
    .map((field) => ({ field, message: 'cannot be used with anyOf. Move it into the list' }));
  const within = anyOf.flatMap((way, position) => {
    const at = `anyOf.${position}`;
    if (!way.column && !way.through) return [{ field: at, message: 'needs column or through' }];
    return wayProblems(way, config, peers).map(({ field, message }) => ({ field: `${at}.${field}`, message }));
  });
  return [...beside, ...within];
}

function generationProblem(config: SqlConfig, field: string): string | undefined {
  const ways = waysOf(config);
  if (ways.some(({ column }) => !column)) return 'works only with column';
  if (ways.some(({ column }) => column === field)) return 'must not be the tenant column';
  const isFixed = names(config.set, field) || ways.some(({ where }) => names(where, field));
  return isFixed ? 'must not be in where or set, since each job has its own generation' : undefined;
}

/** What `config` would do to the rows of another resource of its table. */
function peerProblem(config: SqlConfig, name: string, peer: SqlConfig): ConfigProblem | undefined {
  const pairs = waysOf(config)
    .flatMap((own) => waysOf(peer).map((other) => ({ own, other })))
    .filter(({ own, other }) => !areDisjoint(own.where, other.where));
  if (config.set) {
    const tested = pairs.flatMap(({ other }) => [
      other.column,
      peer.generationField,
      ...Object.keys(other.where ?? {}),
    ]);
    const column = !peer.set && tested.find((each) => names(config.set, each));
    const message = `overwrites ${column}, by which ${name} finds its rows, so some could be left behind. Remove it here`;
    return column ? { field: 'set', message } : undefined;
  }
  // The catalog compares the locators of one column. Across columns, only `where` shows that two find different rows.
  const message = `also holds ${name}, whose retained rows this resource could erase early. Locate both by the same column, or give them different values in where`;
  const mayOverlap = pairs.some(({ own, other }) => !own.column || own.column !== other.column);
  return mayOverlap && outlives(peer, config) ? { field: 'table', message } : undefined;
}

export function problems(config: SqlConfig, peers: Peers): ConfigProblem[] {
  const { column, through, anyOf, generationField } = config;
  const found = [
    ...formProblems(config),
    ...(anyOf ? anyOfProblems(config, anyOf, peers) : wayProblems(config, config, peers)),
  ];
  if (config.table && !column && !through && !anyOf && !config.member && !config.schema) {
    found.push({ field: 'table', message: `needs column, through or anyOf, to say which rows are a tenant's` });
  }
  const message = generationField && generationProblem(config, generationField);
  if (message) found.push({ field: 'generationField', message });
  if (config.verifySecret === config.secret) {
    found.push({ field: 'verifySecret', message: 'must differ from secret. Give the verifier a role that only reads' });
  }
  for (const name in peers) {
    const peer = peers[name] as SqlConfig;
    const couldClash = peer.table === config.table && (config.set || peer.retain) && sameDatabase(peer, config);
    const problem = couldClash && config.table && !config.member && !peer.member && peerProblem(config, name, peer);
    if (problem) found.push(problem);
  }
  return [...found, ...addressProblems(config, peers, (peer) => sameDatabase(peer, config))];
}
