import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import sharp from 'sharp';
import { createYardScene } from '../support/scenes.ts';
import { addFiles, clickSurveyMenuItem, waitUntilDone } from '../support/survey-steps.ts';
import { openBuiltApp } from './built-app.ts';
import { parseChoiceOption, parseNumberOption, resolveUserPath } from './options.ts';

const TILE_SIZE = 2500;
const GDAL_OPTIONS_BY_KIND = {
  cog: '-of COG -co COMPRESS=JPEG -co QUALITY=95 -co RESAMPLING=AVERAGE',
  strips: '-co COMPRESS=LZW -co PREDICTOR=2 -co BIGTIFF=YES',
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    kind: { type: 'string' },
    cm: { type: 'string' },
    folder: { type: 'string', default: 'test/.output/mosaics' },
    'make-only': { type: 'boolean' },
  },
});
const kind = parseChoiceOption('kind', values.kind, ['cog', 'strips'] as const) ?? 'cog';
const metersPerPixel = (parseNumberOption('cm', values.cm, 0.5, 20) ?? 1) / 100;
const sides = (positionals.length > 0 ? positionals : ['5000', '10000', '20000']).map((side) =>
  parseNumberOption('side', side, TILE_SIZE, 1e5)!,
);

/** Resolves to the path of a cached mosaic that repeats a noisy tile with three cars and three people. */
async function ensureMosaic(side: number): Promise<string> {
  const directory = resolveUserPath(values.folder);
  const path = join(directory, `${kind}-${side}-${100 * metersPerPixel}cm.tif`);
  if (existsSync(path)) return path;
  mkdirSync(directory, { recursive: true });
  const size = { width: TILE_SIZE, height: TILE_SIZE };
  const noise = { type: 'gaussian', mean: 128, sigma: 4 } as const;
  const noiseImage = await sharp({ create: { ...size, channels: 3, background: '#808080', noise } })
    .png()
    .toBuffer();
  const scene = sharp(
    Buffer.from(createYardScene(size, { car: 4.4 / metersPerPixel, person: 1.7 / metersPerPixel }, 3).svg),
  );
  await scene
    .composite([{ input: noiseImage, blend: 'overlay' }])
    .tiff({ compression: 'none', tile: true })
    .toFile(join(directory, 'tile.tif'));

  const tilesPerSide = Math.ceil(side / TILE_SIZE);
  const formatSources = (band: number) =>
    Array.from({ length: tilesPerSide ** 2 }, (_, index) => {
      const extent = `xSize="${TILE_SIZE}" ySize="${TILE_SIZE}"`;
      return `<SimpleSource><SourceFilename relativeToVRT="1">tile.tif</SourceFilename><SourceBand>${band}</SourceBand>
        <SrcRect xOff="0" yOff="0" ${extent}/><DstRect xOff="${TILE_SIZE * (index % tilesPerSide)}" yOff="${TILE_SIZE * Math.floor(index / tilesPerSide)}" ${extent}/></SimpleSource>`;
    }).join('');
  const bands = ['Red', 'Green', 'Blue'].map(
    (name, index) => `<VRTRasterBand><ColorInterp>${name}</ColorInterp>${formatSources(index + 1)}</VRTRasterBand>`,
  );
  const georeference = `<SRS>EPSG:32613</SRS><GeoTransform>${[519000, metersPerPixel, 0, 4311000, 0, -metersPerPixel]}</GeoTransform>`;
  writeFileSync(
    join(directory, 'all.vrt'),
    `<VRTDataset rasterXSize="${side}" rasterYSize="${side}">${georeference}${bands.join('')}</VRTDataset>`,
  );
  execFileSync('gdal_translate', ['-q', ...GDAL_OPTIONS_BY_KIND[kind].split(' '), join(directory, 'all.vrt'), path]);
  return path;
}

const paths: string[] = [];
for (const side of sides) paths.push(await ensureMosaic(side));
if (values['make-only']) process.exit();

const app = await openBuiltApp({ modelId: 'fast' });
const { page } = app;
const table: Record<string, object> = {};
try {
  for (const [index, path] of paths.entries()) {
    await page.reload();
    let peakMegabytes = await app.measureMegabytes();
    const idleMegabytes = peakMegabytes;
    const memoryTimer = setInterval(
      async () => (peakMegabytes = Math.max(peakMegabytes, await app.measureMegabytes().catch(() => 0))),
      500,
    );
    const start = performance.now();
    const measureSecondsUntil = (promise: Promise<unknown>) =>
      promise.then(() => Number(((performance.now() - start) / 1000).toFixed(1)));
    await addFiles(page, path);
    const [displaySeconds, detectionSeconds] = await Promise.all([
      measureSecondsUntil(page.locator('.viewer canvas[style]:not([hidden])').first().waitFor()),
      measureSecondsUntil(waitUntilDone(page)),
    ]).finally(() => clearInterval(memoryTimer));
    table[sides[index]!] = {
      'file, MB': Math.round(statSync(path).size / 1e6),
      'shown, s': displaySeconds,
      'searched, s': detectionSeconds,
      'ms a megapixel': Math.round((1e9 * detectionSeconds) / sides[index]! ** 2),
      'idle, MB': Math.round(idleMegabytes),
      'peak, MB': Math.round(peakMegabytes),
      'longest block, ms': (await app.takeMaxDurations()).longTask,
      vehicles: Number((await page.getByTestId('count-vehicle').textContent())!.replace(/\D/g, '')),
    };
    await clickSurveyMenuItem(page, 'Delete');
    await page.getByRole('button', { name: 'Delete survey' }).click();
    await page.getByText('No survey yet').waitFor();
  }
} finally {
  console.log(
    `${kind}, ${100 * metersPerPixel} cm a pixel, the fast model at standard detail; memory is all of the browser's`,
  );
  console.table(table);
  await app.close();
}
