import type { Size } from '../../core/geometry.ts';
import type { ThermalGrid } from '../../ranking/thermal-image.ts';
import { readFlirGrid } from './flir.ts';

const MARKERS = { startOfImage: 0xffd8, app1: 0xffe1, app3: 0xffe3, startOfScan: 0xffda };
/** A marker, a length, and the start of the payload. */
const PEEK_BYTES = 12;
/** "FLIR\0", a version, and the chunk's index and count. */
const FLIR_CHUNK_HEADER_BYTES = 8;
const MIN_SENSOR_WIDTH = 80;

/** Resolves to the payloads of a JPEG's FLIR segments and of its APP3 segments. Reads no other segment. */
async function findThermalSegments(file: Blob): Promise<{ flir: Blob[]; app3: Blob[] }> {
  const segments = { flir: [] as Blob[], app3: [] as Blob[] };
  for (let offset = 0; offset + PEEK_BYTES <= file.size;) {
    const view = new DataView(await file.slice(offset, offset + PEEK_BYTES).arrayBuffer());
    const marker = view.getUint16(0);
    if (offset === 0 ? marker !== MARKERS.startOfImage : marker < 0xffc0 || marker === MARKERS.startOfScan) break;
    const [start, end] = [offset + 4, offset + 2 + (offset === 0 ? 0 : view.getUint16(2))];
    if (marker === MARKERS.app3) segments.app3.push(file.slice(start, end));
    if (marker === MARKERS.app1 && new TextDecoder().decode(view).includes('FLIR\0'))
      segments.flir.push(file.slice(start + FLIR_CHUNK_HEADER_BYTES, end));
    offset = end;
  }
  return segments;
}

/** DJI stores only little-endian samples, so the grid's size follows from the picture's aspect ratio. */
function parseDjiGrid(buffer: ArrayBuffer, pictureSize: Size): ThermalGrid | undefined {
  const width = Math.round(Math.sqrt(((buffer.byteLength / 2) * pictureSize.width) / pictureSize.height));
  const height = buffer.byteLength / 2 / width;
  if (width < MIN_SENSOR_WIDTH || !Number.isInteger(height)) return;
  // Only DJI's closed library converts these values to temperatures.
  return { width, height, unit: 'raw', values: new Float32Array(new Uint16Array(buffer)) };
}

/** Resolves to the sensor data of a FLIR or DJI radiometric JPEG, or to undefined for any other file. */
export async function readJpegGrid(file: Blob, pictureSize: Size): Promise<ThermalGrid | undefined> {
  const { flir, app3 } = await findThermalSegments(file);
  if (flir.length > 0) return readFlirGrid(await new Blob(flir).arrayBuffer());
  return parseDjiGrid(await new Blob(app3).arrayBuffer(), pictureSize);
}
