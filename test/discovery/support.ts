import { vi } from 'vitest';
import { addCommands, createProgram } from '../../cli/program.js';
import { parseCatalog } from '../../lib/catalog/parse.js';

/** Runs the command in this process. What it throws is in `error`. */
export async function runDiscover(...args) {
  const program = await addCommands(createProgram(), ['discover']);
  const printed = { stdout: '', stderr: '' };
  const spies = ['stdout', 'stderr'].map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => {
      printed[name] += text;
      return true;
    }),
  );

  const error = await program.parseAsync(['discover', ...args], { from: 'user' }).then(
    () => undefined,
    (thrown) => thrown,
  );
  for (const spy of spies) spy.mockRestore();
  const code = error ? (error.exitCode ?? 1) : (process.exitCode ?? 0);
  process.exitCode = undefined;
  return { ...printed, code, error: error?.message };
}

/** The options that name a fixture's database, as its read-only login. */
export function flagsFor({ kind, server, eraser, reader }) {
  const dbname = kind === 'mysql' ? 'public' : reader.replace('_reader', '');
  const url = `${kind}://${reader}:first@${new URL(server.url).host}/${dbname}`;
  return [`--${kind}`, url, '--secret', eraser, '--verify-secret', reader];
}

/** The draft of a database, with each resource's own keys in `ways` and each question's reason in `open`. */
export async function draftOf(db, root) {
  const { stdout, error } = await runDiscover('--json', ...flagsFor(db), '--root', root);
  if (error) throw new Error(error);
  const { catalog: text, open } = JSON.parse(stdout);
  const { policy, resources } = parseCatalog(text, 'draft');
  const own = ({ kind, secret, verifySecret, tls, table, ...keys }) => keys;
  return {
    ...{ text, policy, resources },
    ways: Object.fromEntries(Object.entries(resources).map(([name, config]) => [name, own(config)])),
    open: Object.fromEntries(open.map(({ match, why }) => [match.replace(/^\w+:public\./, ''), why])),
    noTenantData: open.map(({ match }) => ({ match, reason: 'The same for all.' })),
  };
}

/** An INSERT of `count` rows, numbered from 1. */
export function rows(table, count, valuesOf) {
  const literal = (value) => (typeof value === 'string' ? `'${value}'` : String(value));
  const listed = Array.from({ length: count }, (_, n) => `(${valuesOf(n + 1).map(literal)})`);
  return `INSERT INTO ${table} VALUES ${listed};`;
}

/** Which of three tenants has row `n`, when they take turns. */
export const turn = (n) => ((n - 1) % 3) + 1;
