import { join } from 'node:path';
import sharp from 'sharp';
import type { Point } from '../../src/core/geometry.ts';
import { offsetLocation } from '../../src/geo/ellipsoid.ts';
import type { SceneObject } from './figures.ts';
import { createCar, drawGrass, drawGrove, drawObjects, renderDrawing, UNITS_PER_METER } from './drawing.ts';

const GROUND_SIZE = { width: 1000, height: 760 };
const NORTHWEST_CORNER = { latitude: 57.05, longitude: -4.6 };
const PHOTO_SIZE = { width: 1440, height: 1080 };
const PIXELS_PER_UNIT = 2.25;
const FOCAL_LENGTH_MILLIMETERS = 24;
const HEIGHT_METERS =
  (FOCAL_LENGTH_MILLIMETERS * Math.hypot(PHOTO_SIZE.width, PHOTO_SIZE.height)) /
  (Math.hypot(36, 24) * PIXELS_PER_UNIT * UNITS_PER_METER);
const CAMERA_POINTS = [
  { x: 320, y: 240 },
  { x: 680, y: 240 },
  { x: 680, y: 520 },
  { x: 320, y: 520 },
];

/** The ground truth. */
export const SEARCH_OBJECTS: SceneObject[] = [
  { kind: 'person', x: 470, y: 330, length: 15, color: '#d9372c' },
  { kind: 'person', x: 505, y: 345, length: 15, color: '#2456b8' },
  { kind: 'person', x: 790, y: 560, length: 15, color: '#e8862a' },
  createCar({ x: 150, y: 590 }, -20, 0),
];

export function getSearchLocation({ x, y }: Point): { latitude: number; longitude: number } {
  return offsetLocation(NORTHWEST_CORNER, { x: x / UNITS_PER_METER, y: -y / UNITS_PER_METER });
}

function drawGround(): string {
  const stream = 'M560 -10C610 90 540 170 610 260S700 380 650 480 690 660 640 770';
  const trail = 'M170 580C280 540 300 440 400 400S560 370 640 400 820 330 1010 250';
  const groves = [
    [90, 110, 34],
    [880, 70, 26],
    [930, 690, 18],
    [430, 700, 12],
    [350, 170, 4],
  ] as const;
  return `${drawGrass(GROUND_SIZE)}<g fill="none" stroke-linecap="round">
    <path d="${stream}" stroke="#3d5230" stroke-width="44" opacity=".5"/><path d="${stream}" stroke="#8b8a74" stroke-width="24"/>
    <path d="${stream}" stroke="#3b5558" stroke-width="17"/>
    <path d="${trail}" stroke="#9b9468" stroke-width="18" opacity=".5"/><path d="${trail}" stroke="#b3a682" stroke-width="9"/>
    <path d="M-10 660Q70 630 150 592" stroke="#8d8a7e" stroke-width="40"/><path d="M125 603 165 585" stroke="#8d8a7e" stroke-width="76"/>
    </g>${groves.map(([x, y, count], index) => drawGrove({ x, y }, count, 100 * (index + 1))).join('')}`;
}

/** Writes four overlapping nadir photos of a moor, with the position tags of a DJI drone. */
export async function writeSearchSample(outputDirectory: string): Promise<void> {
  const drawing = renderDrawing(GROUND_SIZE, PIXELS_PER_UNIT, drawGround() + drawObjects(SEARCH_OBJECTS));
  const ground = await drawing.png({ compressionLevel: 1 }).toBuffer();
  const formatRational = (degrees: number): string => `${Math.round(Math.abs(degrees) * 1e7)}/10000000 0/1 0/1`;
  for (const [index, point] of CAMERA_POINTS.entries()) {
    const { latitude, longitude } = getSearchLocation(point);
    await sharp(ground)
      .extract({
        left: point.x * PIXELS_PER_UNIT - PHOTO_SIZE.width / 2,
        top: point.y * PIXELS_PER_UNIT - PHOTO_SIZE.height / 2,
        ...PHOTO_SIZE,
      })
      .withExif({
        IFD2: { FocalLengthIn35mmFilm: `${FOCAL_LENGTH_MILLIMETERS}` },
        IFD3: {
          GPSLatitudeRef: 'N',
          GPSLatitude: formatRational(latitude),
          GPSLongitudeRef: 'W',
          GPSLongitude: formatRational(longitude),
        },
      })
      .withXmp(
        `<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" drone-dji:RelativeAltitude="${HEIGHT_METERS.toFixed(2)}"
          drone-dji:GimbalYawDegree="0.0" drone-dji:GimbalPitchDegree="-90.0" drone-dji:GimbalRollDegree="0.0"/>
        </rdf:RDF></x:xmpmeta>`,
      )
      .jpeg({ quality: 75, mozjpeg: true })
      .toFile(join(outputDirectory, `moor-${index + 1}.jpg`));
  }
}
