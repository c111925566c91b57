import { toFault } from '../core/classify.js';
import { Fault } from '../core/errors.js';
import { cognitoDriver } from './cognito/driver.js';
import { dynamoDbDriver } from './dynamodb/driver.js';
import type { CommonConfig } from './kind.js';
import { type KindName, kindNameOf } from './kinds.js';
import { lambdaDriver } from './lambda/driver.js';
import { mysqlDriver } from './mysql/driver.js';
import { namedDriver } from './named/driver.js';
import { openSearchDriver } from './opensearch/driver.js';
import { postgresDriver } from './postgres/driver.js';
import { redisDriver } from './redis/driver.js';
import { s3Driver } from './s3/driver.js';
import type { Driver, StoreContext } from './store.js';

const DRIVERS: Readonly<Record<KindName, Driver<CommonConfig>>> = {
  dynamodb: dynamoDbDriver,
  postgres: postgresDriver,
  mysql: mysqlDriver,
  opensearch: openSearchDriver,
  s3: s3Driver,
  redis: redisDriver,
  cognito: cognitoDriver,
  secrets: namedDriver,
  parameters: namedDriver,
  'log-groups': namedDriver,
  stack: namedDriver,
  lambda: lambdaDriver,
};

function rethrowingFor(context: StoreContext<CommonConfig>): (error: unknown) => never {
  return (error) => {
    const fault = toFault(error);
    if (fault.errorClass === 'credentials-expired') context.discardSession();
    throw fault;
  };
}

/** The same methods, each of which rejects through `rethrow`. */
function rejectingThrough<Handle extends object>(handle: Handle, rethrow: (error: unknown) => never): Handle {
  const methods = Object.entries(handle) as [string, (...args: unknown[]) => Promise<unknown>][];
  return Object.fromEntries(
    methods.map(([name, method]) => [name, (...args: unknown[]) => method.apply(handle, args).catch(rethrow)]),
  ) as Handle;
}

/** Its calls reject only with a `Fault`, because a store's own errors may quote keys and values. */
export function driverOf(config: CommonConfig): Required<Driver<CommonConfig>> {
  const driver = DRIVERS[kindNameOf(config)];
  return {
    eraser(context) {
      const rethrow = rethrowingFor(context);
      const eraser = rejectingThrough(driver.eraser(context), rethrow);
      return {
        ...eraser,
        async list(cursor, limit, signal) {
          const page = await eraser.list(cursor, limit, signal);
          return { ...page, erase: (signal) => page.erase(signal).catch(rethrow) };
        },
      };
    },
    inspector: (context) => rejectingThrough(driver.inspector(context), rethrowingFor(context)),
    coverage(context, search) {
      if (!driver.coverage) throw new Fault('refused', `A ${config.kind} resource cannot be searched.`);
      return rejectingThrough(driver.coverage(context, search), rethrowingFor(context));
    },
    signIn(context) {
      if (!driver.signIn) throw new Fault('refused', `Nobody signs in to a ${config.kind} resource.`);
      return rejectingThrough(driver.signIn(context), rethrowingFor(context));
    },
    linkReader(context) {
      if (!driver.linkReader) throw new Fault('refused', `A ${config.kind} resource cannot be the source of a link.`);
      return rejectingThrough(driver.linkReader(context), rethrowingFor(context));
    },
  };
}
