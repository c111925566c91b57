import { idProblem, type TenantIdFormat } from '../../core/tenant-id.js';
import { waysOf } from '../../stores/sql/config.js';
import type { Table } from '../../stores/sql/schema.js';
import { combined, type Draft, type DraftContext } from '../draft.js';
import { adviceOn } from './advice.js';
import { Catalogued, type Root, type SqlOptions } from './catalogued.js';
import { isPlainText, TableNames } from './conventions.js';
import { Data } from './data.js';
import { type Loose, looseReferences } from './detach.js';
import { referencesOf, type Start } from './guesses.js';
import { objectKeyColumns } from './object-keys.js';
import { Ownership } from './ownership.js';
import { placeAll } from './place.js';
import { askAbout, askAboutLoose, askAboutTypes, NOT_TABLES } from './questions.js';
import { columnName } from './reference.js';
import { type Session, withSession } from './session.js';
import { fitsSilo, siloTemplates } from './silos.js';
import { Writer } from './writer.js';

const OBJECT_SAMPLES = 20;

interface Findings {
  readonly catalogued: Catalogued;
  readonly ownership: Ownership;
  readonly writer: Writer;
  readonly types: readonly Start[];
}

function canName({ kind, name }: Table): boolean {
  return (kind === 'table' || kind === 'partitioned') && isPlainText(name) && /^[^."][^.]*\.[^"].*$/.test(name);
}

/** MySQL and Prisma keep a UUID as text. */
function formatOf({ table, key }: Root, data: Data): TenantIdFormat {
  const ids = data.values(table, key);
  const areUuids = ids.length > 0 && ids.every((id) => !idProblem(id, 'uuid'));
  return areUuids ? 'uuid' : (key.idType ?? 'text');
}

/** What a reviewer should know of a table, beside how it is found. */
async function remarksOn(table: Table, ownership: Ownership): Promise<string[]> {
  const ownerless = (await ownership.ownerless(table)).length;
  const triggers = table.hooks.filter(({ on }) => on === 'delete').map(({ name }) => name);
  return [
    ...(ownerless > 0
      ? [`${ownerless} of ${ownership.data.sample(table).length} sampled rows are no tenant's, and stay`]
      : []),
    ...(triggers.length > 0 ? [`doctor will ask about ${triggers.join(', ')}, which runs on delete`] : []),
  ];
}

async function draftTable(table: Table, { catalogued, ownership, writer, types }: Findings): Promise<Draft> {
  const placement = ownership.placed.get(table);
  if (!placement) {
    const answer = canName(table) ? await askAbout(table, ownership, writer) : { why: NOT_TABLES[table.kind] ?? '' };
    return { resources: [], open: [{ match: catalogued.matchOf(table), ...answer }] };
  }
  const objectKeys = objectKeyColumns(table, ownership).map(({ column, evidence, samples }) => ({
    match: catalogued.matchOf(table, column.name),
    link: `{${writer.nameOf(table)}.${column.name}}`,
    samples: samples.slice(0, OBJECT_SAMPLES),
    why: `${column.name} ${evidence}. Erasing the row would leave the object, so name its bucket.`,
    name: `${writer.nameOf(table)}-${column.name}`.slice(0, 64),
  }));
  const unknown = await askAboutTypes(
    types.filter(({ child }) => child === table),
    ownership,
  );
  const open = [
    ...[...unknown].map(([column, answer]) => ({ match: catalogued.matchOf(table, column), ...answer })),
    ...objectKeys.map(({ match, why, name, link }) => ({
      ...{ match, why },
      suggestion: { name, keys: { kind: 's3', bucket: 'BUCKET', key: link } },
    })),
  ];
  return { resources: writer.placed(table, placement, await remarksOn(table, ownership)), open, objectKeys };
}

/** In a table that the catalog has, only a foreign key that no resource mentions is new. */
function isNew({ reference, canClear }: Loose, { catalogued, ownership }: Findings): boolean {
  const { child, parent, foreignKey } = reference;
  const column = columnName(reference);
  const configs = catalogued.of(child).map(([, config]) => config);
  if (catalogued.isAnswered(catalogued.matchOf(child, column))) return false;
  if (configs.length === 0) return true;
  const isMentioned = configs.some(
    (config) =>
      Object.hasOwn(config.set ?? {}, column) ||
      waysOf(config).some(
        (way) => way.column === column || (way.through && way.through === catalogued.ownerOf(parent)),
      ),
  );
  return Boolean(foreignKey) && canClear && !isMentioned && !ownership.isPersonal(parent);
}

function draftLoose(loose: Loose, { catalogued, writer }: Findings): Draft {
  const answer = askAboutLoose(loose);
  const match = catalogued.matchOf(loose.reference.child, columnName(loose.reference));
  return { resources: loose.canClear ? [writer.detaching(loose)] : [], open: answer ? [{ match, ...answer }] : [] };
}

async function draftFrom(session: Session, options: SqlOptions, { existing, names }: DraftContext): Promise<Draft> {
  const { schema } = session;
  const catalogued = new Catalogued(options, existing);
  const connection = { anchor: 'db', keys: catalogued.connection() };
  const listed = schema.tables.filter(({ kind, isBuiltIn, isHeir }) => kind !== 'view' && !isBuiltIn && !isHeir);
  const root = catalogued.root(listed.filter(canName));
  const data = new Data(session);
  await data.load(root.table);
  const tenantIds = existing?.policy.tenantIds ?? formatOf(root, data);

  const schemas = session.schemaNames.filter((name) => name !== root.table.schema);
  const siloed = catalogued.resources.flatMap(([, config]) => config.schema ?? []);
  const silos = [...siloTemplates(schemas, data.values(root.table, root.key))];
  const templates = [...siloed, ...silos.map(([template]) => template)];
  const inSilo = new Set(schemas.filter((name) => templates.some((each) => fitsSilo(each, name, tenantIds))));
  const pooled = listed.filter((table) => !inSilo.has(table.schema));

  const tables = pooled.filter(canName);
  for (const table of tables) if (table !== root.table) await data.load(table);
  const database = { schema, tables, root: root.table, names: new TableNames(tables, root.table), data };
  const { references, types } = await referencesOf(database);
  const ownership = new Ownership(data, root.table, root.key, references);
  const owners = new Map(
    tables.flatMap((table) => [catalogued.ownerOf(table) ?? []].flat().map((name) => [table, name] as const)),
  );
  const isOpen = (table: Table): boolean => !catalogued.isAnswered(catalogued.matchOf(table));
  const added = pooled.filter((table) => isOpen(table) && catalogued.of(table).length === 0);
  await placeAll(
    tables.filter((table) => owners.has(table) || added.includes(table)),
    new Set(owners.keys()),
    ownership,
  );

  const writer = new Writer(ownership, { connection, names, catalogued: owners, template: root.template });
  const findings = { catalogued, ownership, writer, types };
  const loose = (await looseReferences(tables.filter(isOpen), ownership)).filter((each) => isNew(each, findings));
  const cleared = loose.filter(({ canClear }) => canClear).map(({ reference }) => reference);
  const erased = [...ownership.placed.keys()].filter((table) => added.includes(table));
  const unplaced = added.filter((table) => !erased.includes(table) && !cleared.some(({ child }) => child === table));

  const drafts: Draft[] = [];
  for (const table of erased) drafts.push(await draftTable(table, findings));
  drafts.push(...loose.map((each) => draftLoose(each, findings)));
  for (const table of unplaced) drafts.push(await draftTable(table, findings));
  const resources = silos
    .filter(([template]) => !siloed.includes(template))
    .map(([template, count]) => ({
      ...{ name: names.take('schemas'), connection, keys: { schema: template } },
      evidence: `${count} tenants have a schema with this name, which is dropped whole; the eraser must be its owner's member`,
    }));
  const advice = adviceOn({ kind: options.server.kind, erased, cleared, read: pooled }, ownership);
  return combined([...drafts, { resources, open: [], advice, tenantIds }]);
}

/** Reads a database, and drafts what the catalog lacks of it. It rejects with a `Fault` that says what to fix. */
export function draftSql(options: SqlOptions, context: DraftContext): Promise<Draft> {
  return withSession(options.server, (session) => draftFrom(session, options, context));
}
