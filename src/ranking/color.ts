import { lab, rgb, type LabColor } from 'd3-color';
import type { Pixels, Raster } from '../core/raster.ts';

/** Colors are quantized to 5 bits a channel, so that any function of a color is a table lookup. */
const COLOR_COUNT = 2 ** 15;
/** The histogram's bin widths in CIELAB. */
const BIN_WIDTHS = { lightness: 12.5, chroma: 8 };
const BIN_COUNT = 9 * 32 * 32;
/** The histogram is of unscaled patches on a grid, since downscaling would average small areas of color away. */
const SAMPLE_GRID = { patchesPerSide: 16, patchSide: 32 };

let palette: { colors: LabColor[]; bins: Uint16Array } | undefined;

function getPalette(): NonNullable<typeof palette> {
  if (palette) return palette;
  const toByte = (level: number): number => (level & 31) * 8 + 4;
  const colors = Array.from({ length: COLOR_COUNT }, (_, index) =>
    lab(rgb(toByte(index >> 10), toByte(index >> 5), toByte(index))),
  );
  const toChromaBin = (value: number): number => Math.floor((value + 128) / BIN_WIDTHS.chroma);
  const bins = Uint16Array.from(
    colors,
    ({ l, a, b }) => (Math.floor(l / BIN_WIDTHS.lightness) * 32 + toChromaBin(a)) * 32 + toChromaBin(b),
  );
  return (palette = { colors, bins });
}

/** Returns the index of the quantized color at a byte offset of RGBA data. */
export function getColorIndex(data: Pixels['data'], offset: number): number {
  return ((data[offset]! >> 3) << 10) | ((data[offset + 1]! >> 3) << 5) | (data[offset + 2]! >> 3);
}

/** Tabulates a function of a color by color index. */
export function createColorTable(evaluate: (color: LabColor, colorIndex: number) => number): Float32Array {
  return Float32Array.from(getPalette().colors, evaluate);
}

/** Returns the surprisal of each color in the image, by color index: -ln of the frequency of its histogram bin. */
export async function computeColorSurprisals(raster: Raster): Promise<Float32Array> {
  const { bins } = getPalette();
  const { patchesPerSide, patchSide } = SAMPLE_GRID;
  const size = { width: Math.min(patchSide, raster.width), height: Math.min(patchSide, raster.height) };
  const getStart = (index: number, range: number): number => Math.round((index * range) / (patchesPerSide - 1));
  const counts = new Uint32Array(BIN_COUNT);
  let sampleCount = 0;
  for (let row = 0; row < patchesPerSide; row++) {
    for (let column = 0; column < patchesPerSide; column++) {
      const origin = { x: getStart(column, raster.width - size.width), y: getStart(row, raster.height - size.height) };
      const { data } = (await raster.readWindow({ ...origin, ...size }, size)) ?? {};
      if (!data) continue;
      for (let offset = 0; offset < data.length; offset += 4) counts[bins[getColorIndex(data, offset)]!]!++;
      sampleCount += data.length / 4;
    }
  }
  return Float32Array.from(bins, (bin) => Math.log((sampleCount + 1) / (counts[bin]! + 1)));
}

/** Returns the mean surprisal of the rarest tenth of the pixels. */
export function computeColorRarity({ data }: Pixels, surprisals: Float32Array): number {
  const values = new Float32Array(data.length / 4).map((_, index) => surprisals[getColorIndex(data, 4 * index)]!);
  const rarest = values.sort().subarray(-Math.ceil(values.length / 10));
  return rarest.reduce((sum, value) => sum + value, 0) / rarest.length;
}
