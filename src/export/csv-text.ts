import Papa from 'papaparse';

/** A number is written unchanged. A string that a spreadsheet would evaluate as a formula is escaped. */
export type CsvCell = string | number | undefined;

/** Makes Excel decode the file as UTF-8. */
const BYTE_ORDER_MARK = '\uFEFF';

/** Spreadsheets in some locales also split at semicolons and tabs. */
const needsQuotes = (cell: unknown): boolean => typeof cell === 'string' && /[;\t]/.test(cell);

export function formatCsvRows(rows: CsvCell[][]): string {
  return rows.length === 0 ? '' : `${Papa.unparse(rows, { quotes: needsQuotes, escapeFormulae: /^[=+\-@\t\r]/ })}\r\n`;
}

/** Returns a complete file, to which the output of `formatCsvRows` can be appended. */
export function formatCsvFile(header: string[], rows: CsvCell[][] = []): string {
  return BYTE_ORDER_MARK + formatCsvRows([header, ...rows]);
}

export function roundToDecimals(value: number, decimals: number): number {
  return Number(value.toFixed(decimals));
}
