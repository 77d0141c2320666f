import type { ThermalGrid } from '../../ranking/thermal-image.ts';

// FLIR's FFF container. The offsets are those of ExifTool's tag tables.

const HEADER = { versionOffset: 0x14, directoryOffset: 0x18, entryCountOffset: 0x1c, maxVersion: 200 };
const ENTRY = { size: 0x20, startOffset: 0x0c, lengthOffset: 0x10 };
const RECORD_TYPES = { rawData: 0x01, cameraInfo: 0x20 };
const RAW_SAMPLES_OFFSET = 0x20;
const PNG_SIGNATURE = 0x89504e47;
const PLANCK_OFFSET_FIELD = 0x308;
/** Float32 fields of the camera record. Temperatures are in kelvin. */
const CAMERA_FIELDS = {
  emissivity: 0x20,
  distanceMeters: 0x24,
  reflectedTemperature: 0x28,
  airTemperature: 0x2c,
  windowTemperature: 0x30,
  windowTransmission: 0x34,
  humidity: 0x3c,
  planckR1: 0x58,
  planckB: 0x5c,
  planckF: 0x60,
  alpha1: 0x70,
  alpha2: 0x74,
  beta1: 0x78,
  beta2: 0x7c,
  attenuationWeight: 0x80,
  planckR2: 0x30c,
};
export const ZERO_CELSIUS_IN_KELVIN = 273.15;
/** A median outside this range in °C means that the camera is not calibrated. */
const PLAUSIBLE_MEDIAN = { min: -80, max: 600 };

function findRecord(buffer: ArrayBuffer, type: number): DataView<ArrayBuffer> | undefined {
  const view = new DataView(buffer);
  const isLittleEndian = view.getUint32(HEADER.versionOffset) >= HEADER.maxVersion;
  const readUint32 = (offset: number): number => view.getUint32(offset, isLittleEndian);
  for (let index = 0; index < readUint32(HEADER.entryCountOffset); index++) {
    const entry = readUint32(HEADER.directoryOffset) + index * ENTRY.size;
    if (view.getUint16(entry, isLittleEndian) === type)
      return new DataView(buffer, readUint32(entry + ENTRY.startOffset), readUint32(entry + ENTRY.lengthOffset));
  }
}

/** Each record starts with a small number in its own byte order. */
function isLittleEndianRecord(record: DataView): boolean {
  return record.getUint16(0) >= 0x100;
}

function computeTotalVariation(samples: Uint16Array): number {
  return samples.reduce((sum, sample, index) => sum + Math.abs(sample - (samples[index - 1] ?? sample)), 0);
}

async function readSamples(record: DataView<ArrayBuffer>, count: number): Promise<Uint16Array> {
  const start = record.byteOffset + RAW_SAMPLES_OFFSET;
  const bytes = record.buffer.slice(start, record.byteOffset + record.byteLength);
  const isPng = record.getUint32(RAW_SAMPLES_OFFSET) === PNG_SIGNATURE;
  const samples = isPng
    ? new Uint16Array((await import('fast-png')).decode(bytes).data)
    : new Uint16Array(bytes, 0, count);
  // Most cameras write a PNG's samples in the wrong byte order. The right order gives the smoother image.
  const swapped = samples.map((sample) => (sample << 8) | (sample >> 8));
  return computeTotalVariation(swapped) < computeTotalVariation(samples) ? swapped : samples;
}

/** Returns the function from a sample to °C, corrected for the emissivity, air and window that the camera recorded. */
function createTemperatureConverter(record: DataView): (sample: number) => number {
  const isLittleEndian = isLittleEndianRecord(record);
  const camera = Object.fromEntries(
    Object.entries(CAMERA_FIELDS).map(([name, offset]) => [name, record.getFloat32(offset, isLittleEndian)]),
  ) as typeof CAMERA_FIELDS;
  const { emissivity, windowTransmission, attenuationWeight, planckB, planckF } = camera;
  const [planckR, planckOffset] = [
    camera.planckR1 / camera.planckR2,
    record.getInt32(PLANCK_OFFSET_FIELD, isLittleEndian),
  ];
  const computeRadiance = (kelvin: number): number => planckR / (Math.exp(planckB / kelvin) - planckF);

  const airCelsius = camera.airTemperature - ZERO_CELSIUS_IN_KELVIN;
  const saturationDensity = Math.exp(
    1.5587 + airCelsius * (6.939e-2 + airCelsius * (-2.7816e-4 + airCelsius * 6.8455e-7)),
  );
  // Some cameras write a percentage.
  const vaporDensity = saturationDensity * (camera.humidity > 2 ? camera.humidity / 100 : camera.humidity);
  const computeAttenuation = (alpha: number, beta: number): number =>
    Math.exp(-Math.sqrt(camera.distanceMeters) * (alpha + beta * Math.sqrt(vaporDensity)));
  const airTransmission =
    attenuationWeight * computeAttenuation(camera.alpha1, camera.beta1) +
    (1 - attenuationWeight) * computeAttenuation(camera.alpha2, camera.beta2);

  const background =
    windowTransmission * airTransmission * (1 - emissivity) * computeRadiance(camera.reflectedTemperature) +
    windowTransmission * (1 - airTransmission) * computeRadiance(camera.airTemperature) +
    (1 - windowTransmission) * computeRadiance(camera.windowTemperature);
  return (sample) => {
    const radiance = (sample + planckOffset - background) / (windowTransmission * airTransmission * emissivity);
    return radiance > 0 ? planckB / Math.log(planckR / radiance + planckF) - ZERO_CELSIUS_IN_KELVIN : NaN;
  };
}

/** Resolves to temperatures, or to raw values if the camera is not calibrated. Rejects if `buffer` is malformed. */
export async function readFlirGrid(buffer: ArrayBuffer): Promise<ThermalGrid | undefined> {
  const [rawData, cameraInfo] = [findRecord(buffer, RECORD_TYPES.rawData), findRecord(buffer, RECORD_TYPES.cameraInfo)];
  if (!rawData) return;
  const [width, height] = [2, 4].map((offset) => rawData.getUint16(offset, isLittleEndianRecord(rawData))) as [
    number,
    number,
  ];
  const samples = new Float32Array(await readSamples(rawData, width * height));
  if (samples.length !== width * height) return;
  const toCelsius = cameraInfo && createTemperatureConverter(cameraInfo);
  const median = toCelsius?.(samples.toSorted()[samples.length >> 1]!) ?? NaN;
  return median >= PLAUSIBLE_MEDIAN.min && median <= PLAUSIBLE_MEDIAN.max
    ? { width, height, unit: 'celsius', values: samples.map(toCelsius!) }
    : { width, height, unit: 'raw', values: samples };
}
