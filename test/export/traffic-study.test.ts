import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import Papa from 'papaparse';
import sharp from 'sharp';
import { expect, onTestFinished, test } from 'vitest';
import { createZip, openZip } from '../../src/core/zip.ts';
import { computeStudy, findStudyFrame } from '../../src/counting/study/study.ts';
import { summarizeStudy } from '../../src/counting/study/summary.ts';
import { createClassBinTable, createStudyTables } from '../../src/export/traffic/study-tables.ts';
import { generateTrajectoryCsv } from '../../src/export/traffic/trajectories.ts';
import { renderTurningDiagram } from '../../src/export/traffic/turning-diagram.ts';
import { createWorkbook } from '../../src/export/traffic/workbook.ts';
import { DEFAULT_TRAFFIC_SETTINGS } from '../../src/survey/traffic-settings.ts';
import { filmThreeFiles, simulateJunction } from '../support/junction-simulation.ts';

const SHEET_PATH = /worksheets\/sheet\d+\.xml$/;
const NAMES = ['=1+1', '<b>"East" & co', '@Süd\u0007', '007'];
const videos = filmThreeFiles(simulateJunction(900, 5, 'right'), [
  [100, 160],
  [160, 220],
  [800, 880],
]);
NAMES.forEach((name, index) => (videos[0]!.analysis.zones[index]!.name = name));
const study = computeStudy(videos, findStudyFrame(videos[0]!)!);
const summary = summarizeStudy(study, { ...DEFAULT_TRAFFIC_SETTINGS, binMinutes: 5 });
const tablesBySheet = { ...createStudyTables(summary), Classes: [createClassBinTable(summary)] };

async function createStudyWorkbook(): Promise<Blob> {
  const png = await sharp(Buffer.from(renderTurningDiagram(summary)))
    .png()
    .toBuffer();
  return createWorkbook(summary, '=SUM(A1)', new Blob([png]));
}

test('each total is the sum of its rows, and an unfilmed bin has no counts', () => {
  const { Bins: [bins] = [], Movements: [movements] = [] } = createStudyTables(summary);
  const sumColumn = (table: typeof bins, name: string) =>
    table!.rows
      .filter(({ style }) => style !== 'total')
      .reduce((sum, { cells }) => sum + Number(cells[table!.header.indexOf(name)] ?? 0), 0);
  expect(summary.countedPassages.length).toBeGreaterThan(20);
  for (const table of [bins, movements, tablesBySheet.Classes[0]])
    expect(sumColumn(table, 'Total')).toBe(summary.countedPassages.length);
  expect(['Lights', 'Heavies', 'Buses'].map((name) => sumColumn(movements, name)).reduce((a, b) => a + b)).toBe(
    summary.countedPassages.length,
  );
  expect(sumColumn(movements, 'PCU')).toBeCloseTo(
    sumColumn(movements, 'Lights') + 2.3 * sumColumn(movements, 'Heavies') + 2 * sumColumn(movements, 'Buses'),
  );
  expect(bins!.rows[2]).toMatchObject({ cells: ['08:00–08:05', 0, ...Array(18).fill(undefined)], style: 'partial' });
});

test('the workbook has the diagram, and totals that are formulas with cached values', async () => {
  const entries = await openZip(await createStudyWorkbook());
  expect([...entries.keys()].filter((path) => path.endsWith('.png'))).toHaveLength(1);
  const sheets = await Array.fromAsync(
    [...entries].filter(([path]) => SHEET_PATH.test(path)),
    async ([, entry]) => new TextDecoder().decode(await entry.readBytes()),
  );
  expect(sheets).toHaveLength(8);
  const xml = sheets.join('');
  const formulas = [...xml.matchAll(/<f>(.*?)<\/f>/g)].map(([, formula]) => formula!);
  expect(formulas.filter((formula) => !/^(SUM|ROUND|IF)\(/.test(formula))).toEqual([]);
  expect(xml.match(/<\/f><v>[\d.]+<\/v>/g)).toHaveLength(formulas.length);
  expect(xml).toContain(`<f>SUM(D19:G19)</f><v>${summary.countedPassages.length}</v>`);
  expect(xml).toContain('<f>SUM(D3:D18)</f>');
});

test(
  'LibreOffice calculates every cell of the workbook as the screen shows it',
  { timeout: 120_000 },
  async ({ skip }) => {
    if (spawnSync('soffice', ['--version']).status !== 0) skip('needs LibreOffice');
    const directory = mkdtempSync(join(tmpdir(), 'speck-workbook-'));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    // Without their cached values, LibreOffice must calculate the formulas.
    const inputs = await Array.fromAsync(await openZip(await createStudyWorkbook()), async ([path, entry]) => {
      const bytes = await entry.readBytes();
      if (!SHEET_PATH.test(path)) return { path, bytes };
      const xml = new TextDecoder().decode(bytes).replaceAll(/<\/f><v>.*?<\/v>/g, '</f>');
      return { path, bytes: new TextEncoder().encode(xml) };
    });
    writeFileSync(join(directory, 'study.xlsx'), await (await createZip(inputs)).bytes());
    // Exports all sheets as UTF-8, with text cells quoted.
    const format = 'csv:Text - txt - csv (StarCalc):44,34,76,1,,0,true,true,false,false,false,-1';
    const profile = `-env:UserInstallation=${pathToFileURL(join(directory, 'profile'))}`;
    execFileSync('soffice', [profile, '--headless', '--convert-to', format, 'study.xlsx'], {
      cwd: directory,
      stdio: 'pipe',
    });
    const readSheet = (name: string) => readFileSync(join(directory, `study-${name}.csv`), 'utf8');

    for (const [sheet, tables] of Object.entries(tablesBySheet)) {
      const rows = Papa.parse<string[]>(readSheet(sheet)).data;
      for (const { cells } of tables.flatMap((table) => table.rows)) {
        const expected = cells.map((cell) => String(cell ?? '').replace('\u0007', ''));
        expect(
          rows.map((row) => row.slice(0, cells.length)),
          sheet,
        ).toContainEqual(expected);
      }
    }
    expect(readSheet('Summary')).toMatch(/^"=SUM\(A1\)"/);
    expect(readSheet('Movements')).toMatch(/^"=1\+1","Right","007",\d/m);
    expect(readSheet('Method')).toContain('Traffic drives on the right');
  },
);

test('trajectories are in meters from the center, in all files', () => {
  const csv = [...generateTrajectoryCsv(summary)].join('');
  const rows = Papa.parse<Record<string, string>>(csv, { header: true, skipEmptyLines: true }).data;
  const southbound = rows.filter(({ from, to }) => from === "'=1+1" && to!.includes('Süd'));
  expect(new Set(southbound.map(({ clock }) => clock! < '2026-05-27T08:00'))).toEqual(new Set([true, false]));
  // The lane is 1.9 m from the center line, and the first frame is turned by about 12°.
  const angle = ((10 + 4 * Math.sin(100 / 37)) * Math.PI) / 180;
  const offsets = southbound.map(({ x_m, y_m }) => Number(x_m) * Math.cos(angle) - Number(y_m) * Math.sin(angle));
  expect(Math.max(...offsets.map((offset) => Math.abs(offset + 1.9)))).toBeLessThan(0.7);
});
