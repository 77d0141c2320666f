import type { GeoTIFFImage, TypedArray } from 'geotiff';
import {
  COMPRESSION_NONE,
  createBlockDecoder,
  getCompression,
  isDecodedToRgba,
  type BlockDecoder,
} from './decoders.ts';
import { tiffErrors } from './errors.ts';
import { getTagValue } from './file.ts';

/** One band of one block: the sample of pixel `i` is `samples[offset + i * stride]`. */
export interface BandView {
  samples: TypedArray;
  offset: number;
  stride: number;
}

export const SAMPLE_FORMAT_UNSIGNED = 1;
export const SAMPLE_FORMAT_FLOAT = 3;
/** By SampleFormat: unsigned integer, signed integer and floating point. */
const BYTE_ALIGNED_BIT_DEPTHS: Record<number, number[]> = { 1: [8, 16, 32], 2: [8, 16, 32], 3: [16, 32, 64] };
const MAX_BLOCK_BYTES = 256e6;
/** An uncompressed image in a single strip is split into blocks of this many rows. */
const MAX_UNCOMPRESSED_STRIP_ROWS = 16;
/** Byte ranges are coalesced into one read if the mean gap between them is at most this. */
const MAX_SKIPPED_BYTES = 65536;

interface ByteRange {
  offset: number;
  length: number;
}

/** Reads an image's tiles or strips. geotiff's `readRasters` is slower, and allocates a window at full resolution. */
export class BlockReader {
  readonly blockWidth: number;
  readonly blockHeight: number;
  readonly columnCount: number;
  readonly rowCount: number;
  readonly #file: Blob;
  readonly #image: GeoTIFFImage;
  readonly #decode: BlockDecoder;
  readonly #planeCount: number;
  readonly #stride: number;
  readonly #bitDepth: number;
  readonly #rowBytes: number;
  readonly #offsets: ArrayLike<number | bigint>;
  readonly #lengths: ArrayLike<number | bigint>;

  static async fromImage(file: Blob, image: GeoTIFFImage): Promise<BlockReader> {
    return new BlockReader(file, image, await createBlockDecoder(image));
  }

  private constructor(file: Blob, image: GeoTIFFImage, decode: BlockDecoder) {
    const { isTiled } = image;
    this.#file = file;
    this.#image = image;
    this.#decode = decode;
    this.#planeCount = image.planarConfiguration === 2 ? image.getSamplesPerPixel() : 1;
    this.#stride = isDecodedToRgba(image) ? 4 : image.getSamplesPerPixel() / this.#planeCount;
    this.#bitDepth = image.getBitsPerSample() || 1;
    this.#offsets = getTagValue<number[]>(image, isTiled ? 'TileOffsets' : 'StripOffsets') ?? [];
    this.#lengths = getTagValue<number[]>(image, isTiled ? 'TileByteCounts' : 'StripByteCounts') ?? [];
    this.blockWidth = image.getTileWidth();
    this.#rowBytes = Math.ceil((this.blockWidth * this.#stride * this.#bitDepth) / 8);
    const storedHeight = image.getTileHeight();
    const isRaw = getCompression(image) === COMPRESSION_NONE && !isDecodedToRgba(image);
    const isSplit = !isTiled && isRaw && storedHeight === image.getHeight();
    this.blockHeight = isSplit ? Math.min(storedHeight, MAX_UNCOMPRESSED_STRIP_ROWS) : storedHeight;
    this.columnCount = Math.ceil(image.getWidth() / this.blockWidth);
    this.rowCount = Math.ceil(image.getHeight() / this.blockHeight);
    this.#validateLayout(isSplit);
  }

  #validateLayout(isSplit: boolean): void {
    const expectedBlockCount = this.#planeCount * (isSplit ? 1 : this.columnCount * this.rowCount);
    const hasAllRows = !isSplit || Number(this.#lengths[0]) >= this.#rowBytes * this.#image.getHeight();
    if (!(
      expectedBlockCount >= 1 &&
      this.#offsets.length >= expectedBlockCount &&
      this.#lengths.length >= expectedBlockCount &&
      hasAllRows
    )) {
      throw tiffErrors.createError('size-mismatch');
    }
    const format = this.#image.getSampleFormat();
    if (!(
      (format === SAMPLE_FORMAT_UNSIGNED && this.#bitDepth < 16) ||
      BYTE_ALIGNED_BIT_DEPTHS[format]?.includes(this.#bitDepth)
    )) {
      throw tiffErrors.createError('unsupported-samples', { bitCount: this.#bitDepth });
    }
    if (Math.max(this.#rowBytes * this.#planeCount, this.blockWidth * 4) * this.blockHeight > MAX_BLOCK_BYTES) {
      throw tiffErrors.createError('block-too-large');
    }
    for (let index = 0; index < expectedBlockCount; index++) {
      if (Number(this.#offsets[index]) + Number(this.#lengths[index]) > this.#file.size)
        throw tiffErrors.createError('truncated');
    }
  }

  /** Returns the number of pixel rows in a block. A tile is padded to its full size, but the last strip is not. */
  getBlockHeight(row: number): number {
    return this.#image.isTiled
      ? this.blockHeight
      : Math.min(this.blockHeight, this.#image.getHeight() - row * this.blockHeight);
  }

  #getByteRange(plane: number, column: number, row: number): ByteRange {
    if (this.blockHeight !== this.#image.getTileHeight()) {
      const offset = Number(this.#offsets[plane]) + row * this.blockHeight * this.#rowBytes;
      return { offset, length: this.getBlockHeight(row) * this.#rowBytes };
    }
    const index = (plane * this.rowCount + row) * this.columnCount + column;
    return { offset: Number(this.#offsets[index]), length: Number(this.#lengths[index]) };
  }

  /** Resolves to the bands of each block, or undefined for a sparse block. */
  async readBlocks(blocks: { column: number; row: number }[]): Promise<(BandView[] | undefined)[]> {
    const planes = await Promise.all(
      Array.from({ length: this.#planeCount }, async (_, plane) => {
        const encodedBlocks = await this.#readRanges(
          blocks.map(({ column, row }) => this.#getByteRange(plane, column, row)),
        );
        return Promise.all(
          encodedBlocks.map((bytes, index) =>
            bytes.length ? this.#decodeSamples(bytes, blocks[index]!.row) : undefined,
          ),
        );
      }),
    );
    return blocks.map((_, index) => {
      const blockPlanes = planes.map((plane) => plane[index]);
      if (blockPlanes.every((samples) => !samples)) return;
      const stride = this.#stride;
      const createZeroPlane = (): Uint8Array => new Uint8Array(this.blockWidth * this.blockHeight);
      return blockPlanes.flatMap((samples = createZeroPlane()) =>
        Array.from({ length: stride }, (_, offset) => ({ samples, offset, stride })),
      );
    });
  }

  async #readRanges(ranges: ByteRange[]): Promise<Uint8Array<ArrayBuffer>[]> {
    const readBytes = async (start: number, end: number): Promise<Uint8Array<ArrayBuffer>> =>
      new Uint8Array(end > start ? await this.#file.slice(start, end).arrayBuffer() : new ArrayBuffer(0));
    const start = Math.min(...ranges.map(({ offset }) => offset));
    const end = Math.max(...ranges.map(({ offset, length }) => offset + length));
    const maxSpanLength = ranges.reduce((sum, { length }) => sum + length + MAX_SKIPPED_BYTES, 0);
    if (end - start > maxSpanLength)
      return Promise.all(ranges.map(({ offset, length }) => readBytes(offset, offset + length)));
    const span = await readBytes(start, end);
    return ranges.map(({ offset, length }) => span.subarray(offset - start, offset - start + length));
  }

  async #decodeSamples(bytes: Uint8Array<ArrayBuffer>, row: number): Promise<TypedArray> {
    const rowCount = this.getBlockHeight(row);
    const buffer = await this.#decode(bytes, rowCount * this.#rowBytes).catch((error: unknown) => {
      throw tiffErrors.createError('decode-failed', { cause: error });
    });
    if (this.#bitDepth === 16 && this.#image.getSampleFormat() === SAMPLE_FORMAT_FLOAT)
      return new Float32Array(new Float16Array(buffer));
    if (this.#bitDepth % 8 === 0) return this.#image.getArrayForSample(0, buffer as ArrayBuffer);
    return unpackBits(new Uint8Array(buffer), this.#bitDepth, this.blockWidth * this.#stride, rowCount);
  }
}

/** Unpacks samples whose bit depth is not a multiple of 8. Rows are byte-aligned. */
function unpackBits(packed: Uint8Array, bitDepth: number, samplesPerRow: number, rowCount: number): Uint16Array {
  const samples = new Uint16Array(samplesPerRow * rowCount);
  const maxValue = 2 ** bitDepth - 1;
  for (let row = 0; row < rowCount; row++) {
    let byteOffset = (row * packed.length) / rowCount;
    for (
      let index = row * samplesPerRow, bitBuffer = 0, bufferedBitCount = 0;
      index < (row + 1) * samplesPerRow;
      index++
    ) {
      for (; bufferedBitCount < bitDepth; bufferedBitCount += 8) bitBuffer = (bitBuffer << 8) | packed[byteOffset++]!;
      bufferedBitCount -= bitDepth;
      samples[index] = (bitBuffer >> bufferedBitCount) & maxValue;
    }
  }
  return samples;
}
