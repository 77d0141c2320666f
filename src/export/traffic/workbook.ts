import writeExcelFile, { type Row } from 'write-excel-file/universal-single-thread';
import { getCellAddress } from 'write-excel-file/utility';
import type { StudySummary } from '../../counting/study/summary.ts';
import { createClassBinTable, createStudyTables, type StudyTable, type TableCell } from './study-tables.ts';
import { createFileTable, listHeadlineFigures, listMethodParagraphs, listStudyWarnings } from './study-text.ts';
import { DIAGRAM_SIDE } from './turning-diagram.ts';

type CellStyle = Omit<Extract<Row[number], { value?: unknown }>, 'value' | 'type'>;

const TITLE_STYLE: CellStyle = { fontWeight: 'bold', fontSize: 13 };
const HEADER_STYLE: CellStyle = { fontWeight: 'bold', backgroundColor: '#E1EDFA' };
const ROW_STYLES: Record<'total' | 'partial', CellStyle> = {
  total: { fontWeight: 'bold', topBorderStyle: 'thin' },
  partial: { fontStyle: 'italic', backgroundColor: '#FDF0CF' },
};
/** The width of the column of paragraphs, in characters, and the height of one line, in points. */
const PARAGRAPH = { width: 62, lineHeight: 15 };

/** Text is always stored as a string cell, so a name that starts with "=" is never a formula. */
function createCell(value: TableCell, style: CellStyle = {}): Row[number] {
  return typeof value === 'number' ? { ...style, type: Number, value } : { ...style, type: String, value: value ?? '' };
}

/** Appends `table` to a sheet. Totals are formulas, with the screen's figures as their cached values. */
function appendTable(sheetRows: Row[], table: StudyTable): void {
  const { title, note, columnGroups, header, keyColumnCount, rows } = table;
  const getAlignment = (index: number): CellStyle => ({ align: index < keyColumnCount ? 'left' : 'right' });
  const groupRow = columnGroups?.flatMap(({ title: groupTitle, span }) => [
    createCell(groupTitle, { ...HEADER_STYLE, align: 'center', ...(span > 1 && { columnSpan: span }) }),
    ...Array<null>(span - 1).fill(null),
  ]);
  const firstRowIndex = sheetRows.push(
    [createCell(title, TITLE_STYLE)],
    ...(note ? [[createCell(note)]] : []),
    ...(groupRow ? [groupRow] : []),
    header.map((name, index) => createCell(name, { ...HEADER_STYLE, ...getAlignment(index) })),
  );
  for (const { cells, style, formulas } of rows) {
    const rowIndex = sheetRows.length;
    const createFormula = (index: number): string | undefined =>
      formulas?.[index]?.((columnIndex) => getCellAddress(rowIndex, columnIndex)) ??
      (style === 'total' && rowIndex > firstRowIndex
        ? `SUM(${getCellAddress(firstRowIndex, index)}:${getCellAddress(rowIndex - 1, index)})`
        : undefined);
    sheetRows.push(
      cells.map((value, index) =>
        createCell(value, {
          ...(style && ROW_STYLES[style]),
          ...getAlignment(index),
          formula: typeof value === 'number' ? createFormula(index) : undefined,
        }),
      ),
    );
  }
  sheetRows.push([]);
}

function createTableRows(tables: readonly StudyTable[]): Row[] {
  const sheetRows: Row[] = [];
  for (const table of tables) appendTable(sheetRows, table);
  return sheetRows;
}

/** Returns the column widths, in characters, that fit all cells of `tables`. */
function fitColumns(tables: readonly StudyTable[]): { width: number }[] {
  const widths: number[] = [];
  for (const cells of tables.flatMap(({ header, rows }) => [header, ...rows.map((row) => row.cells)]))
    cells.forEach((value, index) => (widths[index] = Math.max(widths[index] ?? 7, String(value ?? '').length)));
  return widths.map((width) => ({ width: width + 2 }));
}

function createParagraphRows(paragraphs: [string, string][]): Row[] {
  return paragraphs.map(([topic, text]) => [
    createCell(topic, { fontWeight: 'bold', alignVertical: 'top' }),
    createCell(text, {
      wrap: true,
      alignVertical: 'top',
      height: PARAGRAPH.lineHeight * Math.ceil((1.1 * text.length) / PARAGRAPH.width),
    }),
  ]);
}

/** Returns the study as an XLSX file. `diagramPng` is the rasterized turning diagram. */
export function createWorkbook(summary: StudySummary, title: string, diagramPng: Blob): Promise<Blob> {
  const { study } = summary;
  const columns = [{ width: 18 }, { width: PARAGRAPH.width }];
  const summaryRows = [
    [createCell(title, TITLE_STYLE)],
    [],
    ...createParagraphRows([
      ...listHeadlineFigures(summary),
      ...listStudyWarnings(study).map((warning): [string, string] => ['Note', warning]),
    ]),
  ];
  const diagram = {
    content: diagramPng,
    contentType: 'image/png',
    width: DIAGRAM_SIDE,
    height: DIAGRAM_SIDE,
    dpi: 96,
    anchor: { row: summaryRows.length + 2, column: 1 },
    title: 'Turning diagram',
  };
  const tablesBySheet = {
    ...createStudyTables(summary),
    Classes: [createClassBinTable(summary)],
    Files: [createFileTable(study)],
  };
  return writeExcelFile(
    [
      { sheet: 'Summary', data: summaryRows, columns, images: [diagram], showGridLines: false },
      ...Object.entries(tablesBySheet)
        .filter(([, tables]) => tables.length > 0)
        .map(([sheet, tables]) => ({
          sheet,
          data: createTableRows(tables),
          columns: fitColumns(tables),
          orientation: 'landscape' as const,
        })),
      { sheet: 'Method', data: createParagraphRows(listMethodParagraphs(summary)), columns, showGridLines: false },
    ],
    { fontFamily: 'Calibri', fontSize: 11 },
  ).toBlob();
}
