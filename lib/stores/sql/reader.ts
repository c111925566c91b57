import { Fault } from '../../core/errors.js';
import { Database } from './database.js';
import type { Dialect } from './dialect.js';
import { Layout } from './layout.js';
import type { Session } from './owners.js';
import { readStructure } from './silos.js';
import type { Context } from './ways.js';

/** The verifier's one connection. Transactions take turns, and share one reading of the schema. */
export class Reader {
  private readonly dialect: Dialect;
  private readonly context: Context;
  private readonly database: Database;
  private layout: Layout | undefined;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(dialect: Dialect, context: Context) {
    this.dialect = dialect;
    this.context = context;
    this.database = new Database(dialect, context, 'inspect');
  }

  read<Result>(signal: AbortSignal, work: (session: Session) => Promise<Result>): Promise<Result> {
    const { dialect, context } = this;
    const result = this.turn.then(() =>
      this.database.read(signal, async (query) => {
        this.layout ??= new Layout(dialect, context, await readStructure(dialect, query, context));
        return work({ dialect, query, layout: this.layout, signal });
      }),
    );
    this.turn = result.catch((error: unknown) => {
      // The schema may have changed.
      if (error instanceof Fault && error.retryable) this.layout = undefined;
    });
    return result;
  }

  /** It needs no transaction once the schema has been read. */
  async layoutNow(signal: AbortSignal): Promise<Layout> {
    return this.layout ?? this.read(signal, async ({ layout }) => layout);
  }

  close(): Promise<void> {
    return this.database.close();
  }
}
