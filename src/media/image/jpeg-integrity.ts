const [MARKER_PREFIX, PROGRESSIVE, HUFFMAN_TABLES, END_OF_IMAGE, START_OF_SCAN] = [0xff, 0xc2, 0xc4, 0xd9, 0xda];
const LUMINANCE_AC_TABLE = 0x10;
/** A failing memory card returns zero-filled sectors. */
const SECTOR_SIZE = 512;

/** Whether the all-zero Huffman code is end-of-block, in which case a uniform area encodes as zero bytes. */
function isZeroCodeEndOfBlock(tables: Uint8Array): boolean {
  if (tables.length === 0) return false;
  if (tables[0] === LUMINANCE_AC_TABLE) return tables[17] === 0;
  const symbolCount = tables.subarray(1, 17).reduce((sum, count) => sum + count, 0);
  return isZeroCodeEndOfBlock(tables.subarray(17 + symbolCount));
}

function hasZeroedSector(bytes: Uint8Array, startOffset: number, endOffset: number): boolean {
  for (
    let offset = Math.ceil(startOffset / SECTOR_SIZE) * SECTOR_SIZE;
    offset + SECTOR_SIZE <= endOffset;
    offset += SECTOR_SIZE
  ) {
    if (bytes[offset] === 0 && bytes.subarray(offset, offset + SECTOR_SIZE).every((byte) => byte === 0)) return true;
  }
  return false;
}

/**
 * Whether a JPEG's scan data reaches the end-of-image marker with no zero-filled sector.
 * Cameras append previews, so the marker need not be the file's end.
 */
export function isJpegIntact(bytes: Uint8Array): boolean {
  let isInScan = false;
  let allowsZeroRuns = false;
  for (
    let startOffset = 2, offset = bytes.indexOf(MARKER_PREFIX, startOffset);
    offset >= 0;
    offset = bytes.indexOf(MARKER_PREFIX, startOffset)
  ) {
    if (isInScan && !allowsZeroRuns && hasZeroedSector(bytes, startOffset, offset)) return false;
    const marker = bytes[offset + 1] ?? 0;
    if (marker === END_OF_IMAGE) return isInScan;
    const hasLength = marker >= 0xc0 && marker !== MARKER_PREFIX && (marker < 0xd0 || marker > END_OF_IMAGE);
    // Skips whole segments, since the EXIF thumbnail has its own end-of-image marker.
    startOffset = offset + (hasLength ? 2 + (((bytes[offset + 2] ?? 0) << 8) | (bytes[offset + 3] ?? 0)) : 1);
    isInScan ||= marker === START_OF_SCAN;
    allowsZeroRuns ||=
      marker === PROGRESSIVE ||
      (marker === HUFFMAN_TABLES && isZeroCodeEndOfBlock(bytes.subarray(offset + 4, startOffset)));
  }
  return false;
}
