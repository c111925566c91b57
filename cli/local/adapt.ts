// Edits a copy of a cloud assembly so that the emulator can run it. The constructs themselves know nothing of it.
import { readFileSync, writeFileSync } from 'node:fs';
import { CliError } from '../errors.js';
import { EMULATOR_ACCOUNT } from '../loopback.js';
import { type AppStack, readJson, type Template } from './assembly.js';

interface Statement {
  readonly Effect?: string;
  Condition?: Record<string, Record<string, unknown>>;
}

/** The name of the output that is added for the API's id. Its description is the name of the outermost stack. */
export const API_OUTPUT = 'CloseoutLocalApiId';
const TLS_KEY = /^(?:aws:SecureTransport|s3:TlsVersion)$/i;
/** Closeout's API is known by its access log, which is named for it. */
const ACCESS_LOG = /"\/aws\/vendedlogs\/closeout\/",\{"Ref":"(\w+)"\}/g;
const CUSTOM_RESOURCE_SECONDS = '180';

function remove({ Resources = {} }: Template, ids: readonly string[]): void {
  for (const id of ids) delete Resources[id];
  for (const resource of Object.values(Resources)) {
    if (resource.DependsOn) resource.DependsOn = [resource.DependsOn].flat().filter((id) => !ids.includes(id));
  }
}

/** A Deny for want of TLS goes. An Allow no longer depends on it. */
function withoutTls(statement: Statement): Statement[] {
  const operators = Object.entries(statement.Condition ?? {});
  if (!operators.some(([, keys]) => Object.keys(keys).some((key) => TLS_KEY.test(key)))) return [statement];
  if (statement.Effect === 'Deny') return [];
  const kept = operators.flatMap(([operator, keys]) => {
    const others = Object.entries(keys).filter(([key]) => !TLS_KEY.test(key));
    return others.length > 0 ? [[operator, Object.fromEntries(others)]] : [];
  });
  return [{ ...statement, Condition: kept.length > 0 ? Object.fromEntries(kept) : undefined }];
}

/** Removes what demands TLS, and nothing else: the emulator enforces it but speaks plain HTTP. */
export function allowPlainHttp(original: Template): Template {
  const template: Template = JSON.parse(JSON.stringify(original), (key, value) =>
    key === 'Statement' && Array.isArray(value) ? value.flatMap(withoutTls) : value,
  );
  const { Resources = {} } = template;
  const emptied = Object.keys(Resources).filter((id) => {
    const document = Resources[id]?.Properties?.PolicyDocument as { Statement?: unknown[] } | undefined;
    return document?.Statement?.length === 0;
  });
  remove(template, emptied);
  return template;
}

/** The emulator waits an hour for a custom resource whose function it cannot run. */
function limitCustomResources(template: Template): void {
  const entries = Object.entries(template.Resources ?? {});
  for (const [, { Properties }] of entries) {
    if (Properties?.ServiceToken) Properties.ServiceTimeout ??= CUSTOM_RESOURCE_SECONDS;
  }
  // That of `autoDeleteObjects` never answers there, and has work only when its stack is deleted.
  remove(
    template,
    entries.flatMap(([id, { Type }]) => (Type === 'Custom::S3AutoDeleteObjects' ? id : [])),
  );
}

/** The emulator has one account. It has every Region, so those stay as they are. */
function moveToEmulatorAccount(stacks: readonly AppStack[]): void {
  const accounts = [...new Set(stacks.flatMap(({ account }) => account ?? []))];
  if (accounts.length === 0) return;
  const named = new RegExp(`(?<![0-9A-Za-z])(?:${accounts.join('|')})(?![0-9A-Za-z])`, 'g');
  for (const file of new Set(stacks.flatMap(({ files }) => files))) {
    writeFileSync(file, readFileSync(file, 'utf8').replace(named, EMULATOR_ACCOUNT));
  }
}

/** Returns the stack that holds Closeout. */
export function adaptStacks(stacks: readonly AppStack[]): AppStack {
  moveToEmulatorAccount(stacks);
  const homes: AppStack[] = [];
  for (const stack of stacks) {
    for (const path of stack.templates) {
      const template = allowPlainHttp(readJson(path));
      limitCustomResources(template);
      const apis = new Set(Array.from(JSON.stringify(template).matchAll(ACCESS_LOG), ([, api]) => api));
      for (const Ref of apis) {
        template.Outputs = { ...template.Outputs, [API_OUTPUT]: { Value: { Ref }, Description: stack.name } };
        homes.push(stack);
      }
      writeFileSync(path, JSON.stringify(template));
    }
  }

  const [home, second] = homes;
  const names = (some: readonly AppStack[]): string => some.map(({ id }) => id).join(', ') || 'none';
  if (!home) {
    throw new CliError(
      `No stack holds a Closeout construct (stacks: ${names(stacks)}). ` +
        "Add `new Closeout(this, 'Closeout', { catalog })` to one, or try a catalog alone with --catalog FILE.",
    );
  }
  if (second)
    throw new CliError(`The app has more than one Closeout, in ${names(homes)}. Choose one with --stack NAME.`);
  return home;
}
