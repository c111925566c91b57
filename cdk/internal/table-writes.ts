import { leaseKey } from '../../lib/lease/records.js';
import { RECONCILIATION_LEASE, RECONCILIATION_PARTITION } from '../../lib/settlement/reconciliation/records.js';

type WriteAction = 'PutItem' | 'UpdateItem' | 'DeleteItem';

/** By action, the partition keys that a function may write, as patterns for IAM's `StringLike`. */
type Writes = Readonly<Partial<Record<WriteAction, readonly string[]>>>;

/** Of all subjects of evidence, only a job's id has a hyphen. */
const JOB_EVIDENCE = 'EVIDENCE#*-*';
const SUBMIT = ['TENANT#*', 'JOB#*', 'ALIAS#*', 'LOOKUP#*'];
const PAUSE = ['BRAKE', 'STARTS', 'EVIDENCE#brake'];
const MONEY = ['LEDGER#*', 'PAYOUT#*'];
const RECONCILIATION = [RECONCILIATION_PARTITION, leaseKey(RECONCILIATION_LEASE).pk];

const WRITES = {
  api: {
    PutItem: [
      ...SUBMIT,
      JOB_EVIDENCE,
      'EVIDENCE#tenant:*',
      ...PAUSE,
      ...MONEY,
      'ENTRY#*',
      'LEASE#*',
      RECONCILIATION_PARTITION,
    ],
    UpdateItem: ['LEASE#*'],
    DeleteItem: ['LEDGER#*'],
  },
  coordinator: {
    PutItem: ['JOB#*', 'TASKS#*', JOB_EVIDENCE, ...PAUSE, 'LEDGER#*', 'DEPLOYED', 'LOOKUP#*'],
    DeleteItem: ['JOB#*', 'TASKS#*', JOB_EVIDENCE, 'VALUES#*', 'LOOKUP#*'],
  },
  eraser: { PutItem: ['TASKS#*', 'RATE#*'] },
  verifier: { PutItem: ['TASKS#*', 'RATE#*', 'SCAN#*', 'VALUES#*'] },
  settlement: { PutItem: MONEY, UpdateItem: [...MONEY, 'LEASE#settlement*'], DeleteItem: ['LEDGER#*'] },
  reconciliation: { PutItem: RECONCILIATION, UpdateItem: RECONCILIATION, DeleteItem: RECONCILIATION },
  offboarding: { PutItem: [...SUBMIT, JOB_EVIDENCE, 'OFFBOARDING#*'] },
  catalog: { PutItem: ['CATALOG#*'] },
} as const satisfies Record<string, Writes>;

export type TableUser = keyof typeof WRITES;

/** All that each function may write in the control table. The tests hold every write that it makes to this. */
export const TABLE_WRITES: Readonly<Record<TableUser, Writes>> = WRITES;
