import { readFileSync, statSync } from 'node:fs';
import { type AddedResources, checkCatalog } from './check.js';
import type { CatalogDocument } from './document.js';
import { MAX_CATALOG_BYTES, TOO_LARGE } from './limits.js';
import { CatalogError, type CatalogProblem, type Path } from './problems.js';
import { Source } from './source.js';

const PROBLEMS_LISTED = 100;

/** YAML would read the tenant id 007 as 7, and round a large amount. */
function isVerbatim(path: Path): boolean {
  return path.length === 3 && ['protectedTenants', 'minimumPayout', 'approveAbove'].includes(String(path[1]));
}

function refuseFile(file: string, message: string): never {
  throw new CatalogError([{ file, path: [], message }]);
}

/** Checks YAML or JSON. Problems have a file, line and column, except for those of the resources `added` in code. */
export function parseCatalog(text: string, fileName: string, added: AddedResources = {}): CatalogDocument {
  if (Buffer.byteLength(text) > MAX_CATALOG_BYTES) refuseFile(fileName, TOO_LARGE);
  const source = new Source(text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'), fileName);
  const input = source.value(isVerbatim);
  let problems: readonly CatalogProblem[] = [];
  try {
    const document = checkCatalog(input, added);
    if (source.problems.length === 0) return document;
  } catch (error) {
    if (!(error instanceof CatalogError)) throw error;
    problems = error.problems;
  }

  const isInCode = ({ path }: CatalogProblem): boolean =>
    path[0] === 'resources' && Object.hasOwn(added, path[1] ?? '');
  const inFile = problems
    .filter((problem) => !isInCode(problem))
    .slice(0, PROBLEMS_LISTED)
    .map((problem) => source.locate(problem));
  const byLine = [...source.problems, ...inFile].sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  const first = [...byLine, ...problems.filter(isInCode)].slice(0, PROBLEMS_LISTED);
  throw new CatalogError(first, source.problems.length + problems.length);
}

const UNREADABLE: Readonly<Record<string, string>> = {
  ENOENT: 'does not exist',
  EISDIR: 'is a folder; name the catalog file in it',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'is not UTF-8 text; save it again as UTF-8',
};

function readText(file: string): string | undefined {
  try {
    if (statSync(file).size > MAX_CATALOG_BYTES) return undefined;
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    return refuseFile(file, UNREADABLE[code] ?? `cannot be read: ${message}`);
  }
}

/** `parseCatalog` of a file. One that cannot be read is a `CatalogError` too. */
export function readCatalog(file: string, added: AddedResources = {}): CatalogDocument {
  return parseCatalog(readText(file) ?? refuseFile(file, TOO_LARGE), file, added);
}
