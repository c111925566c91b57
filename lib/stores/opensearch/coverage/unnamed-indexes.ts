import type { Coverage, Drift, Search } from '../../coverage/coverage.js';
import { jsonFields } from '../../coverage/json-fields.js';
import { nameOf } from '../../coverage/names.js';
import { readerOf } from '../../coverage/reading.js';
import { longerIdsAround, tokenFinder } from '../../coverage/tokens.js';
import type { Values } from '../../links.js';
import { linkIn, render, shardsOf } from '../../shared/template.js';
import { Client } from '../client.js';
import { describe, type Index, lookUp, resolve } from '../indexes.js';
import { locatorOf } from '../kind.js';
import { isUnreadable } from '../layout.js';
import { exactFieldNear, type Field, fieldOf, inexactness, leavesOf, queryIn, termsFor } from '../mapping.js';
import { digestOf, familyOf, isSystemIndex } from '../names.js';
import { hitsAfter } from '../pages.js';
import { type Context, poolsOnCluster, silosOnCluster } from '../peers.js';
import type { Hit } from '../search.js';
import { ownIndexes } from './index-names.js';
import { resourceLike } from './suggestion.js';

// An index that no resource names may be another application's, or years of logs. It needs no declaration, and is not
// read whole: it is asked for the tenant in each field where its mapping shows that an id would be.

/** One field of an index, and what the tenant's documents would hold there. */
interface Question {
  readonly field: Field;
  readonly template: string;
  /** Those of the template's link. */
  readonly values?: Values;
  /** A resource uses this field, so it is a finding if it cannot be searched. */
  readonly isRequired?: true;
}

/** Within `index` if it has a `question`, and otherwise past it. */
type Progress = {
  readonly index: string;
  readonly question?: number;
  readonly after?: string;
  readonly seqNo?: number;
  readonly findings: readonly Drift[];
};

const VALUES_PER_SEARCH = 1000;
/** In a text field each word is a clause, and a query may have 1,024. */
const TEXTS_PER_SEARCH = 10;
const LONGEST_TEXT = 128;
const HITS_PER_SEARCH = 500;
/** Past this many, the cursor keeps only a finding's name. */
const DESCRIBED_FINDINGS = 20;
const ANOTHER = 'One more index that no resource names. Deal with the others to see which.';
const NOT_SEARCHED = 'in indexes that no resource names, all but the name and the fields that are named for ids';

function questionsFor({ name, mappings }: Index, context: Context, { ids }: Search): Question[] {
  const bestNear = (path: string): Field[] => {
    const field = fieldOf(mappings, path) ?? fieldOf(mappings, path.replace(/\.[^.]+$/, ''));
    return field && !field.properties ? [exactFieldNear(mappings, field.sourcePath, undefined) ?? field] : [];
  };
  const isSilo = silosOnCluster(context).some(([, { index }]) =>
    readerOf({ template: index, match: 'exact' }, context)(name),
  );
  const catalogued = poolsOnCluster(context).flatMap(([resource, config]): Question[] => {
    // Every index has an `_id`, and each means something else by it.
    if (config.field === '_id' || (isSilo && config.member)) return [];
    const { template } = locatorOf(config);
    const values = linkIn(template) && context.links.own(resource, 0);
    return bestNear(config.field).map((field) => ({
      field,
      template,
      values,
      ...(config.field !== '_routing' && { isRequired: true }),
    }));
  });
  // Another tenant's own index may mention this one.
  const named = (isSilo ? [] : ids).flatMap(({ placeholder: template, names, isCommon }) => {
    const isNamed = (path: string): boolean =>
      [path, path.replace(/.*\./, '')].some((each) => names.includes(nameOf(each)));
    const paths = [...leavesOf(mappings).filter(isNamed), ...(isCommon ? [] : ['_routing'])];
    return paths.flatMap(bestNear).map((field): Question => ({ field, template }));
  });
  const all = [...catalogued, ...named];
  return all.filter(
    ({ field, template, values }, n) =>
      values || n === all.findIndex((each) => each.field.name === field.name && each.template === template),
  );
}

function queryFor(field: Field, terms: readonly string[], isLinked: boolean): object {
  const { name, type } = field;
  if (inexactness(field, undefined)) {
    const matches = terms
      .filter(({ length }) => length <= LONGEST_TEXT)
      .map((query) => ({ match: { [name]: { query, operator: 'and', lenient: true } } }));
    return { bool: { should: [{ match_none: {} }, ...matches] } };
  }
  // An id counts in any letter case.
  if (type === 'keyword' && !isLinked && name !== '_routing') {
    return { bool: { should: terms.map((value) => ({ term: { [name]: { value, case_insensitive: true } } })) } };
  }
  const storable = terms.filter((term) =>
    [termsFor([term], type)].some((held) => Array.isArray(held) && held.length > 0),
  );
  return { terms: { [name]: storable } };
}

/** A text field also matches `acme-test` for `acme`, so the source decides, where it has the field. */
function isBorneOut(hit: Hit, field: Field, terms: readonly string[]): boolean {
  const texts = jsonFields(hit._source).flatMap(([on, text]) => (on === field.sourcePath ? [text] : []));
  if (!inexactness(field, undefined) || texts.length === 0) return true;
  return terms
    .map(tokenFinder)
    .some((find) => texts.some((text) => find(text).some((span) => longerIdsAround(text, span).length === 0)));
}

export function unnamedIndexes(context: Context, search: Search): Coverage {
  const client = new Client(context, 'inspect');
  let names: string[] | undefined;
  let current: Index | undefined;

  async function list(signal: AbortSignal): Promise<string[]> {
    const skipped = ownIndexes(context);
    for (const [, { index }] of poolsOnCluster(context)) {
      for (const name of (await resolve(client, index, signal)).names) skipped.add(name);
    }
    const { indices } = await lookUp(client, '*', signal);
    const others = indices.filter(({ name, data_stream = name }) => !skipped.has(name) && !skipped.has(data_stream));
    return others
      .map(({ name }) => name)
      .filter((name) => !isSystemIndex(name))
      .sort();
  }

  const matchOf = (name: string): string => `opensearch:${digestOf(name, context.subject)}`;

  function finding({ name }: Index, seen: string, { field, template }: Question): Drift {
    const why = `The index ${name} ${seen}, and no resource names it. Add a resource for it, or list this in policy.ignoreDrift.`;
    const value = template === '{tenant}' ? undefined : template;
    const suggestion = resourceLike(context.config, { index: familyOf(name), field: field.name, value });
    return { match: matchOf(name), why, examples: [name.slice(0, 200)], suggestion };
  }

  /** Makes one search at most. */
  async function ask(index: Index, from: Progress, signal: AbortSignal): Promise<Progress> {
    const { question: position = 0, after, findings } = from;
    const past = (found?: Drift): Progress => {
      const kept = found && findings.length >= DESCRIBED_FINDINGS ? { match: found.match, why: ANOTHER } : found;
      return { index: index.name, findings: kept ? [...findings, kept] : findings };
    };
    const question = questionsFor(index, context, search)[position];
    if (!question) return past();
    const { field, template, values, isRequired } = question;
    const onward = { ...past(), question: position + 1 };

    const page = await values?.page(
      after,
      inexactness(field, undefined) ? TEXTS_PER_SEARCH : VALUES_PER_SEARCH,
      signal,
    );
    const terms = (page?.values ?? [undefined]).flatMap((value) =>
      shardsOf(template).map((shard) => render(shard, context.subject, value)),
    );
    const further = page?.next === undefined ? onward : { ...onward, question: position, after: page.next };
    if (terms.length === 0) return further;
    if (isUnreadable(index) || field.index === false) {
      return isRequired
        ? past(finding(index, `has the field ${field.name} but cannot be searched by it`, question))
        : onward;
    }
    const keepsSource = index.mappings._source?.enabled !== false;
    const request = {
      query: queryIn(field, queryFor(field, terms, Boolean(values))),
      _source: keepsSource && [field.sourcePath],
    };
    const { hits, seqNo } = await hitsAfter(client, [index], request, from.seqNo, HITS_PER_SEARCH, signal);
    if (hits.some((hit) => isBorneOut(hit, field, terms)))
      return past(finding(index, `has documents with the tenant in ${field.name}`, question));
    return seqNo === undefined ? further : { ...onward, question: position, after, seqNo };
  }

  return {
    async page(cursor, _limit, signal) {
      const from = (cursor ?? { index: '', findings: [] }) as Progress;
      const { findings } = from;
      try {
        names ??= await list(signal);
        const isWithin = from.question !== undefined && names.includes(from.index);
        const isNew = (name: string): boolean => !findings.some(({ match }) => match === matchOf(name));
        const name = isWithin ? from.index : names.find((each) => each > from.index && isNew(each));
        if (name === undefined)
          return { reads: 0, report: { findings, items: 0, own: {}, notSearched: [NOT_SEARCHED] } };
        if (current?.name !== name) [current] = await describe(client, [name], undefined, signal);
        return { reads: 1, next: await ask(current as Index, isWithin ? from : { index: name, findings }, signal) };
      } catch (error) {
        // An index may have been deleted or closed, which the next attempt has to see.
        [names, current] = [undefined, undefined];
        throw error;
      }
    },
    close: async () => client.close(),
  };
}
