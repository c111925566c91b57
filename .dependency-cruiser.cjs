// Imports go only towards the top of this list, and the folders on one line never import each other.
const layers = [
  ['lib/core'],
  ['lib/table'],
  ['lib/lease', 'lib/tenants', 'lib/pause', 'lib/evidence', 'lib/stores', 'lib/backups'],
  ['lib/catalog', 'lib/settlement', 'lib/tasks'],
  ['lib/deletion'],
  ['lib/api', 'lib/aws', 'lib/discovery'],
  ['lambdas', 'cli', 'cdk'],
];

const importOrder = layers.flatMap((layer, depth) =>
  layer.map((folder) => ({
    name: `import-order:${folder}`,
    severity: 'error',
    from: { path: `^${folder}/` },
    to: { path: `^(${layers.slice(depth).flat().join('|')}|test)/`, pathNot: `^${folder}/` },
  })),
);

module.exports = {
  forbidden: [
    ...importOrder,
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    {
      name: 'unresolved',
      severity: 'error',
      from: {},
      to: { couldNotResolve: true, dependencyTypesNot: ['type-only'] },
    },
    {
      name: 'cdk-stays-in-cdk',
      severity: 'error',
      from: { pathNot: '^cdk/' },
      to: { path: 'node_modules/(aws-cdk-lib|constructs)/' },
    },
    {
      name: 'only-workers-hold-drivers',
      severity: 'error',
      from: { path: '^(cdk/|lambdas/[^/]+$)', pathNot: '^lambdas/(eraser|verifier)\\.ts$' },
      to: { path: '^lib/(stores/[^/]+/driver|stores/drivers)\\.ts$', reachable: true },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
