import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import proj4 from 'proj4';
import type { Rect } from '../../src/core/geometry.ts';
import type { SceneObject } from './figures.ts';
import {
  createCar,
  createRandomRange,
  drawGrass,
  drawGrove,
  drawObjects,
  drawTree,
  renderDrawing,
  repeatSvg,
  UNITS_PER_METER,
} from './drawing.ts';

const GROUND_SIZE = { width: 1200, height: 840 };
const PIXELS_PER_UNIT = 1.4;
/** In UTM zone 30N. */
const NORTHWEST_CORNER = { easting: 500_000, northing: 6_324_000 };
const BAY_WIDTH = 30;
const ROW_PITCH = 120;

/** Returns a car in each bay of `rect` with probability `occupancy`. */
function fillParkingLot(rect: Rect, occupancy: number, seed: number): SceneObject[] {
  const random = createRandomRange(seed);
  const cars: SceneObject[] = [];
  for (let y = rect.y + 45; y < rect.y + rect.height; y += ROW_PITCH)
    for (let x = rect.x + 1.5 * BAY_WIDTH; x < rect.x + rect.width - BAY_WIDTH; x += BAY_WIDTH) {
      const heading = (random(0, 1) < 0.5 ? 90 : 270) + random(-3, 3);
      if (random(0, 1) < occupancy)
        cars.push(createCar({ x, y: y + random(-2, 2) }, heading, Math.floor(random(0, 99))));
    }
  return cars;
}

const WEST_LOT = { x: 110, y: 110, width: 450, height: 330 };
const EAST_LOT = { x: 720, y: 230, width: 360, height: 210 };

/** The ground truth. */
export const MAPPING_AREAS = [
  { name: 'West car park', rect: WEST_LOT, cars: fillParkingLot(WEST_LOT, 0.62, 11) },
  { name: 'East car park', rect: EAST_LOT, cars: fillParkingLot(EAST_LOT, 0.45, 12) },
  {
    name: 'High Street',
    rect: { x: 30, y: 520, width: 1140, height: 100 },
    cars: [130, 340, 420, 700, 880, 1050].map((x, index) =>
      createCar({ x, y: index % 2 ? 548 : 592 }, index % 2 ? 180 : 0, index),
    ),
  },
];

function drawParkingLot({ x, y, width, height }: Rect): string {
  const drawRow = (row: number): string =>
    repeatSvg(
      width / BAY_WIDTH - 1,
      (bay) => `<path d="M${x + (bay + 1) * BAY_WIDTH} ${y + 19 + row * ROW_PITCH}v52"/>`,
    );
  return `<path d="M${x + width / 2 + 90} ${y + height}V530" stroke="#6b6e71" stroke-width="60"/>
    <rect x="${x}" y="${y}" width="${width}" height="${height}" rx="6" fill="#6b6e71" stroke="#a9a79f" stroke-width="4"/>
    <g stroke="#dfdfd8" stroke-width="1.2">${repeatSvg(Math.ceil(height / ROW_PITCH), drawRow)}</g>`;
}

function drawGround(): string {
  return `${drawGrass(GROUND_SIZE)}<path d="M0 570H1200" stroke="#a9a79f" stroke-width="132"/>
    ${[WEST_LOT, EAST_LOT].map(drawParkingLot).join('')}<path d="M0 570H1200" stroke="#62666a" stroke-width="92"/>
    <path d="M0 570H1200" stroke="#dfdfd8" stroke-width="1.5" stroke-dasharray="24 22"/>
    ${repeatSvg(13, (index) => drawTree({ x: 50 + 92 * index, y: 675 }, 24, index + 1))}
    ${repeatSvg(5, (index) => drawTree({ x: 638, y: 110 + 82 * index }, 26, index + 20))}
    ${drawGrove({ x: 1010, y: 40 }, 26, 300)}${drawGrove({ x: 200, y: 850 }, 20, 400)}`;
}

function toUtm(x: number, y: number): [number, number] {
  return [NORTHWEST_CORNER.easting + x / UNITS_PER_METER, NORTHWEST_CORNER.northing - y / UNITS_PER_METER];
}

/** Writes a GeoTIFF of two parking lots and a street, and a polygon around each. Needs GDAL. */
export async function writeMappingSample(outputDirectory: string): Promise<void> {
  const content = drawGround() + drawObjects(MAPPING_AREAS.flatMap(({ cars }) => cars));
  const input = await renderDrawing(GROUND_SIZE, PIXELS_PER_UNIT, content).removeAlpha().png().toBuffer();
  const bounds = [...toUtm(0, 0), ...toUtm(GROUND_SIZE.width, GROUND_SIZE.height)].map(String);
  const options = ['COMPRESS=JPEG', 'JPEG_QUALITY=70', 'PHOTOMETRIC=YCBCR', 'TILED=YES'].flatMap((each) => [
    '-co',
    each,
  ]);
  const outputPath = join(outputDirectory, 'car-parks.tif');
  execFileSync(
    'gdal_translate',
    ['-q', '-a_srs', 'EPSG:32630', '-a_ullr', ...bounds, ...options, '/vsistdin/', outputPath],
    {
      input,
      env: { ...process.env, CPL_VSISTDIN_BUFFER_LIMIT: '-1', GDAL_PAM_ENABLED: 'NO' },
    },
  );

  const areas = MAPPING_AREAS.map(({ name, rect: { x, y, width, height } }, index) => {
    const ring = [
      toUtm(x, y),
      toUtm(x, y + height),
      toUtm(x + width, y + height),
      toUtm(x + width, y),
      toUtm(x, y),
    ].map((point) =>
      proj4('+proj=utm +zone=30 +datum=WGS84', 'WGS84', point).map((degrees) => Number(degrees.toFixed(7))),
    );
    return { id: `area${index + 1}`, name, polygons: [[ring]] };
  });
  writeFileSync(join(outputDirectory, 'areas.json'), JSON.stringify(areas));
}
