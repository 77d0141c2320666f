// This build embeds its WebAssembly, so the same import works in a browser and in Node.
import initSqlJs from 'sql.js/dist/sql-wasm-inline.js';
import type { Database } from 'sql.js';

/** Opens `bytes` as an in-memory SQLite database, or creates an empty one. */
export async function openSqlite(bytes?: Uint8Array): Promise<Database & Disposable> {
  const database = new (await initSqlJs()).Database(bytes);
  return Object.assign(database, { [Symbol.dispose]: () => database.close() });
}

export function quoteIdentifier(name: string): string {
  return `"${name.replaceAll('"', '""').replaceAll('\0', '')}"`;
}
