import type { Command } from 'commander';
import type { Catalog } from '../../lib/catalog/catalog.js';
import type { CatalogDocument } from '../../lib/catalog/document.js';
import { readCatalog } from '../../lib/catalog/parse.js';
import { CatalogError, fieldName, formatProblem } from '../../lib/catalog/problems.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { catalogWarnings } from '../../lib/catalog/warnings.js';
import { durationInWords } from '../../lib/core/duration.js';
import { outputOf } from '../context.js';
import { EXIT } from '../errors.js';
import { type Output, styled, table } from '../output.js';

/** `field` is absent for the keys that `through` follows. */
function linkRows({ links, linkUses }: Catalog): { resource: string; field?: string; usedBy: string[] }[] {
  return links.map(({ id, resource, field }) => ({
    resource,
    field,
    usedBy: [...new Set(linkUses.filter(({ link }) => link === id).map((use) => use.resource))],
  }));
}

/** In words, so that a wrong unit is seen before it is deployed. */
function periodRows({ policy, resources, exceptions = {}, settlement }: CatalogDocument): string[][] {
  const periods: (readonly [string, string | undefined])[] = [
    ['policy.gracePeriod', policy.gracePeriod],
    ['policy.auditRetention', policy.auditRetention],
    ...Object.entries(resources).map(([name, { retain }]) => [`resources.${name}.retain.for`, retain?.for] as const),
    ...Object.entries(exceptions).map(([name, { retention }]) => [`exceptions.${name}.retention`, retention] as const),
    ['settlement.period', settlement?.period],
    ['settlement.retention', settlement?.retention],
  ];
  return periods.flatMap(([field, text]) => (text ? [[field, durationInWords(text)]] : []));
}

function showValid(output: Output, file: string, document: CatalogDocument): void {
  const catalog = resolveCatalog(document);
  const { version, targets, aliases, noTenantData } = catalog;
  const links = linkRows(catalog);
  const warnings = catalogWarnings(catalog);
  const linkTable = table(
    ['link', 'used by'],
    links.map(({ resource, field, usedBy }) => [
      field ? `{${resource}.${field}}` : `through ${resource}`,
      usedBy.join(', '),
    ]),
  );
  const declaredTable = table(
    ['no tenant data', 'reason'],
    noTenantData.map(({ match, reason }) => [match, reason]),
  );
  const rows = targets.map(({ id, config, phase, place, waitsFor }) => ({
    id,
    kind: config.kind,
    phase,
    location: place.location,
    waitsFor,
  }));
  output.result({ valid: true, version, aliases, targets: rows, links, noTenantData, warnings }, [
    [file, ' is ', styled('green', 'valid'), `. Version ${version}`],
    '',
    ...table(
      ['resource', 'phase', 'waits for', 'location'],
      rows.map(({ id, phase, location, waitsFor }) => [id, phase, waitsFor.join(', '), location]),
    ),
    ...(links.length > 0 ? ['', ...linkTable] : []),
    ...(noTenantData.length > 0 ? ['', ...declaredTable] : []),
    '',
    ...table(['period', 'length'], periodRows(document)),
    ...(aliases.length > 0 ? ['', `Each request must give these aliases: ${aliases.join(', ')}`] : []),
    ...warnings.flatMap((warning) => ['', `Warning: ${warning}`]),
  ]);
}

function showProblems(output: Output, file: string, { problems, count: total }: CatalogError): void {
  if (output.json) {
    const fields = problems.map(({ path, ...problem }) => ({ ...problem, field: fieldName(path) }));
    output.result({ valid: false, problems: fields, problemCount: total }, []);
    return;
  }
  const count = total === 1 ? '1 problem' : `${total} problems`;
  for (const problem of problems) output.note(formatProblem(problem));
  output.note([file, ' is ', styled('red', 'not valid'), `: ${count}.`]);
}

const JSON_HELP = `
--json gives {valid: true, version, aliases, targets, links, noTenantData, warnings}, or
{valid: false, problems: [{file, line, column, field, message}], problemCount}.`;

export function registerValidate(program: Command): void {
  program
    .command('validate')
    .description('check a catalog, and show what it erases and in what order; needs no AWS account')
    .argument('<file>', 'the catalog, in YAML or JSON')
    .addHelpText('after', JSON_HELP)
    .action((file: string, _options: unknown, command: Command) => {
      const output = outputOf(command);
      try {
        showValid(output, file, readCatalog(file));
      } catch (error) {
        if (!(error instanceof CatalogError)) throw error;
        showProblems(output, file, error);
        process.exitCode = EXIT.failure;
      }
    });
}
