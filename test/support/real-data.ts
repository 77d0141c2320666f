import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** Real photos and labels are third-party data, so they are stored outside the repository. */
export const REAL_DATA_DIRECTORY = resolve(process.env.SPECK_DATA ?? join(import.meta.dirname, '../../../shared/data'));
export const hasRealData = existsSync(REAL_DATA_DIRECTORY);

/** Returns the path of a real data file. Skips the test with a message if the data directory is missing. */
export function requireRealFile(context: { skip(note: string): void }, path: string): string {
  if (!hasRealData) context.skip('needs real data: set SPECK_DATA to its directory');
  return join(REAL_DATA_DIRECTORY, path);
}
