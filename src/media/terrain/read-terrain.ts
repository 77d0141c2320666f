import { createYieldPoint } from '../../core/async.ts';
import {
  clamp,
  computeBounds,
  getRectCorners,
  intersectRects,
  sizeToRect,
  type Rect,
  type Size,
} from '../../core/geometry.ts';
import { createLocationTransform, createPixelTransform } from '../../geo/crs.ts';
import { encodeElevations, interpolateGrid, type ElevationGrid } from '../../geo/elevation-model.ts';
import { computeMetersPerDegree, offsetLocation } from '../../geo/ellipsoid.ts';
import type { GeoLocation, MosaicGeoreference } from '../../geo/georeference.ts';
import { createMosaicGeoreference } from '../../geo/mosaic-georeference.ts';
import type { Photo } from '../../survey/survey.ts';
import { isTiff } from '../image/header.ts';
import { readCameraPose } from '../metadata/read-camera.ts';
import { openTiffFile, readPyramidLevels } from '../tiff/file.ts';
import { readEmbeddedGeoreference } from '../tiff/georeference.ts';
import { terrainErrors } from './errors.ts';

/** A rectangle of elevations in meters, with NaN for no data. */
interface ElevationWindow {
  values: Float32Array;
  /** In pixels of the pyramid level that was read, which has `scale` times the full resolution. */
  window: Rect;
  scale: number;
}

interface ElevationSource {
  georeference: MosaicGeoreference;
  /** `bounds` is in full-resolution pixels. The result has at least `minScale` times the full resolution. */
  readWindow(bounds: Rect, minScale: number): Promise<ElevationWindow>;
}

/** The grid is stored in the survey record, which this limits to 700 kB. */
const MAX_SAMPLE_COUNT = 512 ** 2;
const MAX_SOURCE_PIXELS = 40e6;
/** The ground that is kept around the cameras, for oblique views and the launch point. */
const MARGIN_METERS = 700;
/** Values outside this range are undeclared no-data values. */
const ELEVATION_RANGE = { min: -500, max: 9000 };
/** By `VerticalUnitsGeoKey`: the meter, the foot and the US survey foot. */
const METERS_PER_UNIT: Record<number, number> = { 9001: 1, 9002: 0.3048, 9003: 1200 / 3937 };

function validateElevation(meters: number): number {
  return meters > ELEVATION_RANGE.min && meters < ELEVATION_RANGE.max ? meters : NaN;
}

/** An SRTM tile is a square of big-endian int16, and its name gives the center of its southwest sample. */
function openSrtmTile(file: File): ElevationSource {
  const [, northSouth, latitude, eastWest, longitude] = /([NS])(\d\d)([EW])(\d{3})/.exec(file.name.toUpperCase()) ?? [];
  const side = Math.sqrt(file.size / 2);
  if (!latitude || !Number.isInteger(side) || side < 2 || side ** 2 > MAX_SOURCE_PIXELS)
    throw terrainErrors.createError('unknown-format');
  const [west, south] = [
    Number(longitude) * (eastWest === 'W' ? -1 : 1),
    Number(latitude) * (northSouth === 'S' ? -1 : 1),
  ];
  const [size, step] = [{ width: side, height: side }, 1 / (side - 1)];
  const crs = { name: 'EPSG:4326', code: 4326 };
  return {
    georeference: createMosaicGeoreference(
      size,
      { transform: [west - step / 2, step, 0, south + 1 + step / 2, 0, -step], crs },
      {},
    ),
    async readWindow() {
      const view = new DataView(await file.arrayBuffer());
      const values = new Float32Array(side ** 2).map((_, index) => validateElevation(view.getInt16(2 * index)));
      return { values, window: sizeToRect(size), scale: 1 };
    },
  };
}

async function openGeoTiff(file: File): Promise<ElevationSource> {
  const images = (await readPyramidLevels(await openTiffFile(file))).map(({ image }) => image);
  const full = images[0]!;
  if (full.getSamplesPerPixel() > 2 || full.getBitsPerSample() <= 8) throw terrainErrors.createError('not-elevations');
  const size: Size = { width: full.getWidth(), height: full.getHeight() };
  const georeference = createMosaicGeoreference(size, await readEmbeddedGeoreference(file), {});
  const { SCALE = 1, OFFSET = 0, UNITTYPE = '' } = (await full.getGDALMetadata(0)) ?? {};
  // Without a declared vertical unit, elevations are in the unit of the projected coordinates.
  const isProjected = !georeference.crs?.definition.includes('longlat');
  const defaultUnit = isProjected && !UNITTYPE ? (georeference.crs?.unitScale ?? 1) : 1;
  const declaredUnit =
    METERS_PER_UNIT[/ft|foot|feet/i.test(`${UNITTYPE}`) ? 9002 : Number(full.getGeoKeys()?.VerticalUnitsGeoKey)];
  const noData = Math.fround(full.getGDALNoData() ?? NaN);
  return {
    georeference,
    async readWindow(bounds, minScale) {
      const image = images.findLast((each) => each.getWidth() >= minScale * size.width) ?? full;
      const scale = image.getWidth() / size.width;
      const [x, y] = [Math.floor(bounds.x * scale) - 1, Math.floor(bounds.y * scale) - 1];
      const window = intersectRects(
        { x, y, width: Math.ceil(bounds.width * scale) + 3, height: Math.ceil(bounds.height * scale) + 3 },
        sizeToRect({ width: image.getWidth(), height: image.getHeight() }),
      );
      if (window.width * window.height > MAX_SOURCE_PIXELS) throw terrainErrors.createError('too-large');
      const corners = [window.x, window.y, window.x + window.width, window.y + window.height];
      const samples = await image.readRasters({ window: corners, samples: [0], interleave: true });
      const values = new Float32Array(samples).map((value) =>
        value === noData
          ? NaN
          : validateElevation((value * Number(SCALE) + Number(OFFSET)) * (declaredUnit ?? defaultUnit)),
      );
      return { values, window, scale };
    },
  };
}

/** Converts a pixel coordinate to one between sample centers, and extends the outer samples to the pixel edges. */
function toSampleCoordinate(pixel: number, pixelCount: number): number {
  return pixel >= 0 && pixel <= pixelCount ? clamp(pixel - 0.5, 0, pixelCount - 1) : NaN;
}

/** In degrees, with x as longitude and y as latitude. */
function computeLocationBounds(locations: GeoLocation[]): Rect {
  return computeBounds(locations.map(({ longitude, latitude }) => ({ x: longitude, y: latitude })));
}

/** Resamples the part of a GeoTIFF or SRTM elevation model that surrounds `photos`. One with no run is given as its file. */
export async function readTerrain(
  file: File,
  photos: readonly (Photo | Blob)[],
  signal?: AbortSignal,
): Promise<ElevationGrid> {
  const cameras: GeoLocation[] = [];
  for (const photo of photos) {
    const georeference = photo instanceof Blob ? await readCameraPose(photo) : photo.run?.georeference;
    if (georeference?.kind === 'camera' && georeference.location) cameras.push(georeference.location);
    signal?.throwIfAborted();
  }
  if (cameras.length === 0) throw terrainErrors.createError('no-photos');
  const { georeference, readWindow } = (await isTiff(file)) ? await openGeoTiff(file) : openSrtmTile(file);
  const toLocation = createPixelTransform(georeference);
  if (!toLocation) throw terrainErrors.createError('no-georeference');

  const sourceBounds = computeLocationBounds(
    getRectCorners(sizeToRect(georeference.size)).flatMap((pixel) => toLocation(pixel) ?? []),
  );
  const surroundings = cameras.flatMap((camera) =>
    [-MARGIN_METERS, MARGIN_METERS].map((x) => offsetLocation(camera, { x, y: x })),
  );
  const bounds = intersectRects(sourceBounds, computeLocationBounds(surroundings));
  const metersPerDegree = computeMetersPerDegree(bounds.y);
  const squareMeters = bounds.width * metersPerDegree.x * bounds.height * metersPerDegree.y;
  if (!(squareMeters > 0)) throw terrainErrors.createError('no-coverage');
  // Oversampling by two limits the smoothing that resampling causes.
  const cellMeters = Math.max(georeference.metersPerPixel! / 2, Math.sqrt(squareMeters / MAX_SAMPLE_COUNT));
  const step = { x: cellMeters / metersPerDegree.x, y: cellMeters / metersPerDegree.y };
  const [columnCount, rowCount] = [Math.ceil(bounds.width / step.x) + 1, Math.ceil(bounds.height / step.y) + 1];
  const origin = { longitude: bounds.x, latitude: bounds.y + bounds.height };

  const toPixel = createLocationTransform(georeference);
  const pixelBounds = computeBounds(getRectCorners(bounds).map(({ x, y }) => toPixel({ longitude: x, latitude: y })));
  const sourceWindow = intersectRects(pixelBounds, sizeToRect(georeference.size));
  if (sourceWindow.width * sourceWindow.height === 0) throw terrainErrors.createError('no-coverage');
  const { values, window, scale } = await readWindow(sourceWindow, georeference.metersPerPixel! / cellMeters);
  const elevations = new Float32Array(columnCount * rowCount);
  const yieldPoint = createYieldPoint(signal);
  for (let row = 0; row < rowCount; row++) {
    for (let column = 0; column < columnCount; column++) {
      const { x, y } = toPixel({
        longitude: origin.longitude + column * step.x,
        latitude: origin.latitude - row * step.y,
      });
      elevations[row * columnCount + column] = interpolateGrid(
        values,
        window.width,
        toSampleCoordinate(x * scale - window.x, window.width),
        toSampleCoordinate(y * scale - window.y, window.height),
      );
    }
    await yieldPoint();
  }
  if (elevations.every(Number.isNaN)) throw terrainErrors.createError('no-coverage');
  return { origin, step, columnCount, ...encodeElevations(elevations) };
}
