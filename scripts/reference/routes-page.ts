import { ROUTE_GRANTS } from '../../cdk/internal/route-grants.js';
import { describeApi } from '../../lib/api/openapi.js';

const capitalised = (word: string): string => word.replace(/^./, (first) => first.toUpperCase());

export function routesPage(): string[] {
  const { paths = {} } = describeApi();
  const items = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { summary }]: [string, { summary: string }]) => {
      const route = `${method.toUpperCase()} ${path}` as keyof typeof ROUTE_GRANTS;
      return `- \`${route}\` (${ROUTE_GRANTS[route].map(capitalised).join('/')}): ${summary}.`;
    }),
  );
  return [
    '# Routes',
    'A caller needs one of the [grants](../deploy.md#grants) in brackets: Read means `grantRead`. [openapi.json](../openapi.json) has every field.',
    items.join('\n'),
  ];
}
