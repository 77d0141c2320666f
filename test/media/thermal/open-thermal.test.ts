import { readFileSync, writeFileSync } from 'node:fs';
import { encode } from 'fast-png';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { rectToBox } from '../../../src/core/geometry.ts';
import { openRaster } from '../../../src/media/image/open-raster.ts';
import { openThermalImage } from '../../../src/media/thermal/open-thermal.ts';
import {
  computeContrastStops,
  DEFAULT_CONTRAST_STOPS,
  readPeakTemperatures,
  renderContrast,
} from '../../../src/ranking/thermal-image.ts';
import { requireGdal, runGdal } from '../../support/gdal.ts';
import {
  createDjiJpeg,
  createFlirJpeg,
  getSceneCelsius,
  renderSceneJpeg,
  sampleScene,
  SENSOR_SIZE,
  WARM_BODY,
} from '../../support/radiometric-files.ts';
import { THERMAL_PALETTES } from '../../support/thermal.ts';

const PIXEL = { width: 1, height: 1 };

async function openBytes(bytes: Uint8Array) {
  const file = new Blob([bytes]);
  return openThermalImage(file, await openRaster(file));
}

async function expectSceneTemperatures(bytes: Uint8Array) {
  const image = await openBytes(bytes);
  expect(image.unit).toBe('celsius');
  expect((await image.readValues({ x: 50, y: 70, ...PIXEL }, PIXEL))[0]).toBeCloseTo(getSceneCelsius(50, 70), 1);
  expect((await readPeakTemperatures(image, [rectToBox(WARM_BODY)]))[0]).toBeCloseTo(WARM_BODY.celsius, 1);
}

const createPng16 = (toSample) =>
  encode({ ...SENSOR_SIZE, data: Uint16Array.from(sampleScene(toSample)), depth: 16, channels: 1 });

test.for([
  ['iron', false],
  ['rainbow', true],
  ['black-hot', false],
])(
  'a FLIR JPEG in the %s palette gives temperatures corrected for emissivity (PNG data: %s)',
  async ([name, isPng]) => {
    await expectSceneTemperatures(createFlirJpeg(await renderSceneJpeg(THERMAL_PALETTES[name]), { isPng }));
  },
);

test('sensor values without a documented scale are not temperatures', async () => {
  const picture = await renderSceneJpeg();
  const files = [
    createFlirJpeg(picture, { isCalibrated: false }),
    createDjiJpeg(picture),
    createPng16((celsius) => 25 * (celsius + 273.15)),
  ];
  for (const bytes of files) {
    const image = await openBytes(bytes);
    expect([image.unit, await readPeakTemperatures(image, [rectToBox(WARM_BODY)])]).toEqual(['raw', undefined]);
  }
});

test('sensor values are registered to a picture that is zoomed and shifted', async () => {
  const view = { x: 70, y: 40, scale: 0.625 };
  const image = await openBytes(createFlirJpeg(await renderSceneJpeg(THERMAL_PALETTES.iron, view)));
  const [x, y] = [(WARM_BODY.x + 4 - view.x) / view.scale, (WARM_BODY.y + 6 - view.y) / view.scale];
  expect((await image.readValues({ x, y, ...PIXEL }, PIXEL))[0]).toBeCloseTo(WARM_BODY.celsius, 1);
});

test('sensor values that are malformed, or of other ground than the picture, give way to its levels', async () => {
  const picture = await renderSceneJpeg(THERMAL_PALETTES['white-hot']);
  const malformed = createFlirJpeg(picture).fill(0xee, 0x20, 0x90);
  for (const bytes of [malformed, createFlirJpeg(await sharp(picture).rotate(180).toBuffer())])
    expect((await openBytes(bytes)).unit).toBe('level');
});

test('a picture in natural colors is not thermal', async () => {
  expect(
    await openBytes(
      await sharp({ create: { ...SENSOR_SIZE, channels: 3, background: '#6a8049' } })
        .jpeg()
        .toBuffer(),
    ),
  ).toBeUndefined();
});

test('a TIFF gives temperatures by its unit, scale and offset, or by its gain tag, and by nothing less', async (context) => {
  const getPath = requireGdal(context);
  writeFileSync(
    getPath('counts.png'),
    createPng16((celsius) => Math.round(25 * (celsius + 273.15))),
  );
  const translate = (bandElements: string, sourceElements = '', type = 'UInt16') => {
    const source = `<ComplexSource><SourceFilename>${getPath('counts.png')}</SourceFilename>${sourceElements}</ComplexSource>`;
    const band = `<VRTRasterBand dataType="${type}">${bandElements}${source}</VRTRasterBand>`;
    const vrt = `<VRTDataset rasterXSize="${SENSOR_SIZE.width}" rasterYSize="${SENSOR_SIZE.height}">${band}</VRTDataset>`;
    runGdal('gdal_translate -co TILED=YES -co COMPRESS=DEFLATE', [vrt, getPath('a.tif')]);
    return readFileSync(getPath('a.tif'));
  };
  await expectSceneTemperatures(translate('<UnitType>K</UnitType><Scale>0.04</Scale>'));
  await expectSceneTemperatures(translate('<UnitType>°C</UnitType><Scale>0.04</Scale><Offset>-273.15</Offset>'));
  const toFahrenheit = '<ScaleRatio>0.072</ScaleRatio><ScaleOffset>-459.67</ScaleOffset>';
  await expectSceneTemperatures(translate('<UnitType>degF</UnitType>', toFahrenheit, 'Float32'));
  expect((await openBytes(translate('<Scale>0.04</Scale>'))).unit).toBe('raw');

  const addGain = (gain: string) => {
    const description = `<rdf:Description xmlns:FLIR="http://ns.flir.com/xmp/1.0/" FLIR:TlinearGain="${gain}"/>`;
    const xmp = `<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">${description}</rdf:RDF></x:xmpmeta>`;
    return sharp(getPath('counts.png')).toColorspace('grey16').withXmp(xmp).tiff({ compression: 'none' }).toBuffer();
  };
  await expectSceneTemperatures(await addGain('0.04'));
  expect((await openBytes(await addGain('0.00'))).unit).toBe('raw');
});

test('the contrast sliders span the ground, and still reach a fire', async () => {
  const image = await openBytes(createPng16((celsius) => (celsius === WARM_BODY.celsius ? 60_000 : 1000 * celsius)));
  const stops = await computeContrastStops(image);
  const range = { black: stops[DEFAULT_CONTRAST_STOPS.black], white: stops[DEFAULT_CONTRAST_STOPS.white] };
  expect([range.black, range.white, stops.at(-1)].map((value) => Math.round(value / 1000))).toEqual([2, 14, 60]);
  expect(stops).toEqual(stops.toSorted((a, b) => a - b));
  const render = (contrast) =>
    [...renderContrast(Float32Array.of(0, 25, 200), { width: 3, height: 1 }, contrast).data].filter(
      (_, index) => index % 4 === 0,
    );
  expect([render({ black: 0, white: 125 }), render({ black: 125, white: 0 })]).toEqual([
    [0, 51, 255],
    [255, 204, 0],
  ]);
});
