import { readFileSync } from 'node:fs';
import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { computeNorm } from '../../../src/core/vector.ts';
import { computeOffsetMeters } from '../../../src/geo/ellipsoid.ts';
import { parseCameraGeoreference } from '../../../src/media/metadata/camera-tags.ts';
import { readGeoreference } from '../../../src/media/metadata/georeference.ts';
import { buildTestMap } from '../../support/flights.ts';
import { renderMeadowPhoto } from '../../support/meadow.ts';
import { requireRealFile } from '../../support/real-data.ts';
import { createPhotoFixture, createRunFixture } from '../../support/surveys.ts';

const SIZE = { width: 4000, height: 3000 };
const PORTRAIT = { width: 3000, height: 4000 };
const LOCATION = { latitude: -15.5, longitude: 47.25 };
const EXIF = {
  GPSLatitude: [[31, 2]],
  GPSLatitudeRef: 'S',
  GPSLongitude: [[189, 4]],
  GPSLongitudeRef: 'E',
  FocalLengthIn35mmFilm: 24,
  PixelXDimension: 4000,
  PixelYDimension: 3000,
};
const GIMBAL = {
  GimbalYawDegree: '+30.00',
  GimbalPitchDegree: '-60.00',
  GimbalRollDegree: '+0.00',
  RelativeAltitude: '+50.10',
};

const parseTags = (xmp, exif = {}, size = SIZE) => parseCameraGeoreference({ exif: { ...EXIF, ...exif }, xmp }, size);
const parseDjiTags = (xmp, exif, size) => parseTags({ ...GIMBAL, ...xmp }, exif, size);

/** A raster whose windows sharp reads. */
function createRaster(bytes, size) {
  const readWindow = async ({ x, y, width, height }, output) => {
    const image = sharp(bytes)
      .extract({ left: x, top: y, width, height })
      .resize({ ...output, fit: 'fill' });
    return { ...output, data: await image.ensureAlpha().raw().toBuffer() };
  };
  return { ...size, readWindow };
}

test.for([
  ['DJI', GIMBAL],
  ['older Autel', { Make: 'Autel Robotics', Yaw: 30, Pitch: 30, Roll: 0, AboveGroundAltitude: '501/10' }],
  ['Parrot', { CameraYawDegree: 30, CameraPitchDegree: -60, CameraRollDegree: 0, AboveGroundAltitude: '501/10' }],
  ['Skydio', { CameraOrientationNED: { Yaw: 30, Pitch: -60, Roll: 0 }, CameraPositionFLU: { Z: 50.1 } }],
])('parses %s tags', ([, xmp]) => {
  expect(parseTags(xmp)).toMatchObject({
    location: LOCATION,
    attitude: { yaw: 30, pitch: -60, roll: 0 },
    height: { meters: 50.1, reference: 'take-off' },
    lens: { focalLength: expect.closeTo(2773.5, 1), center: { x: 2000, y: 1500 }, minCropScale: undefined },
  });
});

test('a gimbal roll of 180° means a pitch past nadir', () => {
  const tags = { GimbalYawDegree: -90, FlightYawDegree: 90, GimbalPitchDegree: -45, GimbalRollDegree: 180 };
  expect(parseDjiTags(tags)).toMatchObject({ attitude: { yaw: 90, pitch: -135, roll: 0 }, yawDiscrepancy: undefined });
});

test.for([
  ['0, 0', { GPSLatitude: [[0, 0]], GPSLongitude: [[0, 1]] }, 'no-gps-fix', {}],
  ['a latitude of 95°', { GPSLatitude: [[95, 1]] }, 'no-gps-fix', {}],
  ['a void fix', { GPSStatus: 'V' }, 'no-gps-fix', {}],
  ['a missing hemisphere', { GPSLatitudeRef: undefined }, 'missing-hemisphere', { tagNames: ['GPSLatitudeRef'] }],
])('%s gives a warning and no location', ([, exif, name, params]) => {
  expect(parseTags({}, exif)).toMatchObject({ location: undefined, warning: { code: `georeference/${name}`, params } });
});

test('omits out-of-range angles and heights', () => {
  expect(parseDjiTags({ GimbalPitchDegree: '-900' }).attitude).toBeUndefined();
  expect(parseDjiTags({ GimbalYawDegree: 'n/a' }).attitude).toBeUndefined();
  expect(parseDjiTags({ GimbalYawDegree: 0, GimbalPitchDegree: 0 }).attitude).toBeUndefined();
  expect(parseDjiTags({ RelativeAltitude: '99999' }).height).toBeUndefined();
});

test('a resized or edited photo keeps its lens, and may be a crop', () => {
  expect(parseDjiTags({}, {}, { width: 1000, height: 750 }).lens).toMatchObject({
    focalLength: expect.closeTo(2773.5 / 4, 1),
    minCropScale: 0.25,
  });
  expect(parseDjiTags({}, { Software: 'GIMP 3.0' }).lens.minCropScale).toBeLessThan(1);
  expect(parseDjiTags({ HasCrop: 'True', AlreadyApplied: 'False' }).lens).toBeDefined();
});

test.for([
  ['cropped', {}, {}, { width: 3000, height: 3000 }],
  ['cropped', { HasCrop: 'True', AlreadyApplied: 'False' }, {}, { width: 2000, height: 1500 }],
  ['cropped', { HasCrop: 'True', AlreadyApplied: 'True' }, {}, SIZE],
  ['mirrored', {}, { Orientation: 2 }, SIZE],
  ['panorama', { ProjectionType: 'equirectangular' }, {}, { width: 4096, height: 2048 }],
])('a photo has no lens if it is %s', ([name, xmp, exif, size]) => {
  const { lens, warning } = parseDjiTags(xmp, exif, size);
  expect([lens, warning.code]).toEqual([undefined, `georeference/${name}`]);
});

test.for([
  ['an orientation tag', {}, { Orientation: 8 }, 90, undefined],
  ['a rolled gimbal', { GimbalRollDegree: 90 }, {}, 0, undefined],
  ['a portrait camera', {}, { Model: 'FC3582' }, 0, undefined],
  ['rotated pixels', {}, {}, -90, true],
])('a portrait photo from %s keeps its lens', ([, xmp, exif, roll, isRotationUnknown]) => {
  expect(parseDjiTags(xmp, exif, PORTRAIT)).toMatchObject({
    attitude: { roll },
    lens: { focalLength: expect.closeTo(2773.5, 1), center: { x: 1500, y: 2000 }, isRotationUnknown },
  });
});

describe('files', () => {
  const size = { width: 640, height: 480 };
  const formatXmp = (attributes = '') =>
    `<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description xmlns:d="urn:d" xmlns:e="urn:e" ${attributes} d:RelativeAltitude="+50.1" d:GimbalYawDegree="30"
    d:GimbalPitchDegree="-60"/></rdf:RDF></x:xmpmeta>`;
  const exif = {
    IFD2: { FocalLengthIn35mmFilm: '20' },
    IFD3: { GPSLatitudeRef: 'S', GPSLatitude: '15/1 30/1 0/1', GPSLongitudeRef: 'E', GPSLongitude: '47/1 15/1 0/1' },
  };
  const readImage = async (image) => {
    const bytes = await image.toBuffer();
    return readGeoreference(new Blob([bytes]), createRaster(bytes, size));
  };
  const expected = { location: LOCATION, attitude: { yaw: 30 }, lens: { focalLength: expect.closeTo(369.8, 1) } };

  test.for(['jpeg', 'png', 'webp'])('reads EXIF and XMP, or XMP alone, from %s', async (format) => {
    const image = sharp(await renderMeadowPhoto({}, size)).toFormat(format);
    expect(await readImage(image.clone().withExif(exif).withXmp(formatXmp()))).toMatchObject(expected);
    const xmp = formatXmp('e:GPSLatitude="15,30.0S" e:GPSLongitude="47,15,0E" e:Model="FC300S"');
    expect(await readImage(image.clone().withXmp(xmp))).toMatchObject(expected);
    expect(await readImage(image)).toBeUndefined();
  });

  test('detects a split screen by its seam', async () => {
    const half = sharp(await renderMeadowPhoto({}, { ...size, width: 320 }));
    const [visible, thermal] = [
      await half.clone().toBuffer(),
      await half.grayscale().negate({ alpha: false }).toBuffer(),
    ];
    const image = sharp(visible)
      .extend({ right: 320 })
      .composite([{ input: thermal, left: 320, top: 0 }]);
    expect(await readImage(image.jpeg().withExif(exif).withXmp(formatXmp()))).toMatchObject({
      lens: undefined,
      layout: { kind: 'split-screen' },
    });
  });
});

describe('real photos', () => {
  const readRealPhoto = (context, name, width, height) => {
    const bytes = readFileSync(requireRealFile(context, `field/photos/${name}`));
    return readGeoreference(new Blob([bytes]), createRaster(bytes, { width, height }));
  };

  // The expected values are from exiftool.
  test.for([
    ['dji_fc350_oblique_0654.JPG', 4000, 2250, -15.693933, -47.842264, 39.9, 90.1, -42],
    ['dji_p4rtk_oblique_0018.tif', 1368, 912, 24.680278, 120.951702, 99.96, 92.9, -60],
    ['dji_xt2_16bit.tiff', 640, 512, 39.917, -2.825024, 34.7, 81.3, -89.9],
    ['skydio2_oblique.jpg', 1500, 844, 32.518935, -110.924547, 52.56648, 127.444323, -7.468572],
  ])('%s', async ([name, width, height, ...values], context) => {
    const { location, height: altitude, attitude, lens } = await readRealPhoto(context, name, width, height);
    expect([location.latitude, location.longitude, altitude.meters, attitude.yaw, attitude.pitch]).toEqual(
      values.map((value) => expect.closeTo(value, 5)),
    );
    expect(lens).toBeDefined();
  });

  test("the image center projects to the rangefinder's target", async (context) => {
    const georeference = await readRealPhoto(context, 'dji_h20n_people_R.JPG', 640, 512);
    const run = { ...createRunFixture('run', [{ cx: 320, cy: 256 }], georeference.size), georeference };
    const { objects } = await buildTestMap([createPhotoFixture('thermal', { run })]);
    const target = { latitude: 22.5960255, longitude: 114.0066452 };
    expect(computeNorm(computeOffsetMeters(objects[0].position, target))).toBeLessThan(0.5);
  });
});
