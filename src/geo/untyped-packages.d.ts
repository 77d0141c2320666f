declare module 'mgrs/dist/mgrs.esm.js' {
  export { forward } from 'mgrs';
}

declare module 'sql.js/dist/sql-wasm-inline.js' {
  export { default } from 'sql.js';
}

declare module 'shpjs' {
  export function parseShp(shp: Uint8Array): (GeoJSON.Geometry | null)[];
  export function parseDbf(dbf: Uint8Array, encoding?: string): Record<string, unknown>[];
}
