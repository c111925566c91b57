import { expect } from 'vitest';
import { allPages } from '../../../cli/ledger/pages.js';
import { withSummable } from '../../../cli/ledger/statements.js';
import { createApi } from '../../../lib/api/app.js';
import { listOldLedgers } from '../../../lib/settlement/reconciliation/old-ledgers.js';
import { asFunction } from '../../support/table-writes.js';
import { Audited } from '../reconciliation/support.js';
import { intercepted } from '../support.js';

export const sum = (amounts) => amounts.reduce((total, amount) => total + BigInt(amount), 0n);

/** A ledger that is asked through the API. */
export class Books extends Audited {
  /** What the API reads through, if not the table itself. */
  apiTable = undefined;
  replies = 0;

  api = createApi({
    ...asFunction('api', {
      ...this.deps,
      table: intercepted({}, (method, argument) => (this.apiTable ?? this.table)[method](argument)),
    }),
    currentCatalog: async () => ({ policy: { tenantIds: 'text' }, settlement: this.policy }),
    reconciliation: {
      wake: () => listOldLedgers(asFunction('reconciliation', { ...this.deps, scanKeys: this.scanKeys })),
    },
  });

  async call(method, path, body?) {
    const request = { method, body: body && JSON.stringify(body) };
    const reply = await this.finish(Promise.resolve(this.api.request(`/v1/${path}`, request, { actor: 'finance' })));
    this.replies++;
    return { status: reply.status, body: await reply.json() };
  }

  async list(path, field, fields = {}) {
    const pages = await allPages(async (next) => {
      const { status, body } = await this.call('POST', path, { ...fields, next });
      expect(status, body.detail).toBe(200);
      return body;
    });
    return pages.flatMap((page) => page[field]);
  }

  async totals() {
    let reply = await this.call('GET', 'balances');
    while (reply.status === 202) {
      expect(Object.keys(reply.body)).toEqual(['next']);
      reply = await this.call('GET', `balances?next=${reply.body.next}`);
    }
    expect(reply.status, reply.body.detail).toBe(200);
    return reply.body.totals;
  }

  balances = (fields?) => this.list('balances/search', 'balances', fields);
  preview = (fields?) => this.list('payouts/preview', 'payouts', fields);
  exported = async (dates?) => (await this.list('statements/export', 'statements', dates)).map(withSummable);

  entriesBehind({ tenantId, account, currency, period }) {
    return this.list('statements/entries', 'entries', { tenantId, account, currency, period });
  }

  /** Leaves the records as 0.1.0 stored them. */
  downgrade() {
    for (const item of this.table.items.values()) {
      const newer = item.sk === 'HEAD' ? ['listPk', 'listSk'] : ['reversed', 'writtenOff', 'owedSince'];
      for (const name of newer) delete item[name];
    }
  }
}
