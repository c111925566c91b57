/** In the order in which they run. Each is the default export of the file of its name. */
export const BENCHMARKS = [
  's3',
  'dynamodb',
  'postgres',
  'mysql',
  'links',
  'redis',
  'opensearch',
  'lease',
  'fenced-commits',
  'settlement',
  'ledger-import',
  'cold-start',
  'cli-start',
  'small-tenant',
  'fairness',
  'costs',
];
