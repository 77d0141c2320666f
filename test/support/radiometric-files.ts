import { encode } from 'fast-png';
import sharp from 'sharp';
import { renderPixels, THERMAL_PALETTES } from './thermal.ts';

export const SENSOR_SIZE = { width: 320, height: 256 };
export const WARM_BODY = { x: 200, y: 100, width: 8, height: 12, celsius: 31 };
const PLANCK = { r1: 17_000, r2: 0.05, b: 1430, f: 1, offset: -250 };

/** Rolling ground of 2 to 14 °C, with WARM_BODY on it. */
export function getSceneCelsius(x: number, y: number): number {
  const { x: left, y: top, width, height, celsius } = WARM_BODY;
  if (x >= left && x < left + width && y >= top && y < top + height) return celsius;
  return 8 + 3 * Math.sin(x / 31 + Math.cos(y / 43)) + 3 * Math.cos(y / 23 + x / 97);
}

export function sampleScene(toSample: (celsius: number) => number): number[] {
  const { width, height } = SENSOR_SIZE;
  return Array.from({ length: width * height }, (_, index) =>
    toSample(getSceneCelsius(index % width, Math.floor(index / width))),
  );
}

/** Resolves to a JPEG of the scene. `view` is the part of the sensor that it shows. */
export function renderSceneJpeg(palette = THERMAL_PALETTES.iron, view = { x: 0, y: 0, scale: 1 }): Promise<Buffer> {
  const { data, width, height } = renderPixels(SENSOR_SIZE.width, SENSOR_SIZE.height, (x, y) =>
    palette(
      Math.min(255, 14 * getSceneCelsius(view.x + (x + 0.5) * view.scale - 0.5, view.y + (y + 0.5) * view.scale - 0.5)),
    ),
  );
  return sharp(data, { raw: { width, height, channels: 4 } })
    .jpeg({ quality: 92 })
    .toBuffer();
}

/** Splits `payload` over segments of `marker`, which it inserts after the JPEG's first two bytes. */
function insertSegments(
  jpeg: Buffer,
  marker: number,
  payload: Uint8Array,
  getPrefix: (index: number) => Buffer = () => Buffer.alloc(0),
) {
  const segments = Array.from({ length: Math.ceil(payload.length / 60_000) }, (_, index) => {
    const body = Buffer.concat([getPrefix(index), payload.subarray(60_000 * index, 60_000 * (index + 1))]);
    return Buffer.concat([Buffer.from([0xff, marker, (body.length + 2) >> 8, body.length + 2]), body]);
  });
  return Buffer.concat([jpeg.subarray(0, 2), ...segments, jpeg.subarray(2)]);
}

export function createDjiJpeg(picture: Buffer): Buffer {
  const samples = Uint16Array.from(sampleScene((celsius) => 18_000 + 20 * celsius));
  return insertSegments(picture, 0xe3, new Uint8Array(samples.buffer));
}

/** The scene has `emissivity`, and reflects a sky of -20 °C through air that absorbs nothing. */
export function createFlirJpeg(picture: Buffer, { emissivity = 0.9, isPng = false, isCalibrated = true } = {}): Buffer {
  const { r1, r2, b, f, offset } = PLANCK;
  const toSignal = (celsius: number) => r1 / (r2 * (Math.exp(b / (celsius + 273.15)) - f)) - offset;
  const samples = Uint16Array.from(
    sampleScene((celsius) => Math.round(emissivity * toSignal(celsius) + (1 - emissivity) * toSignal(-20))),
  );
  const swapped = samples.map((sample) => (sample << 8) | (sample >> 8));
  const image = isPng
    ? encode({ ...SENSOR_SIZE, data: swapped, depth: 16, channels: 1 })
    : new Uint8Array(samples.buffer);
  const rawData = Buffer.concat(
    [new Uint8Array(Uint16Array.of(2, SENSOR_SIZE.width, SENSOR_SIZE.height).buffer)],
    0x20,
  );

  const cameraInfo = Buffer.alloc(0x470);
  cameraInfo.writeUInt16LE(2);
  cameraInfo.writeInt32LE(offset, 0x308);
  const fields = {
    0x20: emissivity,
    0x28: 253.15,
    0x2c: 283,
    0x30: 283,
    0x34: 1,
    0x58: r1,
    0x5c: b,
    0x60: f,
    0x30c: r2,
  };
  for (const [position, value] of Object.entries(isCalibrated ? fields : {}))
    cameraInfo.writeFloatLE(value, Number(position));

  const header = Buffer.alloc(0x80);
  header.write('FFF\0');
  const words = {
    0x14: 100,
    0x18: 0x40,
    0x1c: 2,
    0x40: 0x20 << 16,
    0x4c: 0x80,
    0x50: 0x470,
    0x60: 1 << 16,
    0x6c: 0x4f0,
  };
  for (const [position, value] of Object.entries(words)) header.writeUInt32BE(value, Number(position));
  header.writeUInt32BE(rawData.length + image.length, 0x70);
  const payload = Buffer.concat([header, cameraInfo, rawData, image]);
  const lastIndex = Math.ceil(payload.length / 60_000) - 1;
  return insertSegments(picture, 0xe1, payload, (index) =>
    Buffer.from([...Buffer.from('FLIR\0'), 1, index, lastIndex]),
  );
}
