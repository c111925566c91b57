import { writeFile } from 'node:fs/promises';
import { referencePages } from './reference/pages.js';

for (const [path, contents] of Object.entries(referencePages())) await writeFile(path, contents);
