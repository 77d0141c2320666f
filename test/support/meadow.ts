import * as fc from 'fast-check';
import sharp from 'sharp';
import type { Size } from '../../src/core/geometry.ts';
import { offsetLocation } from '../../src/geo/ellipsoid.ts';
import { createNumberArbitrary } from './arbitrary.ts';
import { CAMERA_INTRINSICS, FRAME_SIZE, ORIGIN_LOCATION, type TestCameraPose } from './flights.ts';
import { drawSolidObject } from './scenes.ts';

const tuft = fc.tuple(
  createNumberArbitrary(-75, 75),
  createNumberArbitrary(-60, 60),
  createNumberArbitrary(0.3, 2),
  createNumberArbitrary(0.3, 2),
  createNumberArbitrary(22, 52),
);
const TUFTS = (await fc.sample(fc.noBias(tuft), { seed: 1, numRuns: 7000 }))
  .map(
    ([x, y, width, height, light]) =>
      `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="hsl(90,25%,${Math.round(light)}%)"/>`,
  )
  .join('');

/** The scale at which objects are drawn, in pixels per meter. */
const FIGURE_SCALE = 14;

/** Resolves to a nadir JPEG of textured ground. `cars` are positions in meters, each on a patch of asphalt. */
export function renderMeadowPhoto(
  { x = 0, y = 0, height = 40, yaw = 0 }: TestCameraPose,
  size: Size,
  cars = [],
): Promise<Buffer> {
  const scale = (CAMERA_INTRINSICS.focalLength * size.width) / FRAME_SIZE.width / height;
  const tarmac = cars.map((car) => `<rect x="${car.x - 5}" y="${-car.y - 5}" width="10" height="10" fill="#62666a"/>`);
  const figures = cars.map((car, index) =>
    drawSolidObject(
      { kind: 'car', x: car.x * FIGURE_SCALE, y: -car.y * FIGURE_SCALE, length: 62, heading: 90, color: '' },
      index,
    ),
  );
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${size.width}" height="${size.height}">
    <rect width="100%" height="100%" fill="#6a8049"/>
    <g transform="translate(${size.width / 2} ${size.height / 2}) rotate(${-yaw}) scale(${scale}) translate(${-x} ${y})">
      ${TUFTS}${tarmac.join('')}<g transform="scale(${1 / FIGURE_SCALE})">${figures.join('')}</g>
    </g></svg>`;
  return sharp(Buffer.from(svg)).jpeg({ quality: 85 }).toBuffer();
}

/** Resolves to a meadow photo of `cars` with DJI's position tags, whose heading tag is `yawTag`. */
export async function createTaggedPhoto(name, camera, yawTag, cars) {
  const { latitude, longitude } = offsetLocation(ORIGIN_LOCATION, camera);
  const rational = (degrees) => `${Math.round(Math.abs(degrees) * 1e7)}/10000000 0/1 0/1`;
  const buffer = await sharp(await renderMeadowPhoto(camera, { width: 800, height: 600 }, cars))
    .withExif({
      IFD2: { FocalLengthIn35mmFilm: '24' },
      IFD3: {
        GPSLatitudeRef: 'N',
        GPSLatitude: rational(latitude),
        GPSLongitudeRef: 'W',
        GPSLongitude: rational(longitude),
      },
    })
    .withXmp(
      `<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
      <rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" drone-dji:RelativeAltitude="+40.0"
        drone-dji:GimbalYawDegree="${yawTag}" drone-dji:GimbalPitchDegree="-90.0" drone-dji:GimbalRollDegree="+0.0"/>
      </rdf:RDF></x:xmpmeta>`,
    )
    .jpeg({ quality: 92 })
    .toBuffer();
  return { name, mimeType: 'image/jpeg', buffer };
}
