import protobuf from 'protobufjs/minimal.js';
import { zxyToTileId } from 'pmtiles';

const HEADER_LENGTH = 127;
const MVT_EXTENT = 4096;

/** Returns an uncompressed PMTiles 3 archive in which every tile of one zoom level is `tile`. */
export function createPmtiles(tile: Uint8Array, tileType: number, zoom: number, bounds: number[], metadata = {}) {
  // One entry: its first tile ID, its run length, the tile's length, and its offset plus one.
  const writer = protobuf.Writer.create();
  for (const value of [1, zxyToTileId(zoom, 0, 0), 4 ** zoom, tile.length, 1]) writer.uint32(value);
  const sections = [writer.finish(), Buffer.from(JSON.stringify(metadata)), Buffer.alloc(0), tile];
  const header = Buffer.alloc(HEADER_LENGTH);
  header.write('PMTiles\x03');
  let offset = HEADER_LENGTH;
  for (const [index, { length }] of sections.entries()) {
    header.writeBigUInt64LE(BigInt(offset), 8 + 16 * index);
    header.writeBigUInt64LE(BigInt(length), 16 + 16 * index);
    offset += length;
  }
  header.set([1, 1, 1, tileType, zoom, zoom], 96);
  bounds.forEach((degrees, index) => header.writeInt32LE(Math.round(degrees * 1e7), 102 + 4 * index));
  return Buffer.concat([header, ...sections]);
}

/** Returns a Mapbox Vector Tile whose layer `layerName` has one polygon, which fills it. */
export function createVectorTile(layerName: string): Uint8Array {
  // MoveTo, LineTo three times and ClosePath, with zigzag-encoded offsets.
  const commands = [9, 0, 0, 26, 2 * MVT_EXTENT, 0, 0, 2 * MVT_EXTENT, 2 * MVT_EXTENT - 1, 0, 15];
  const writer = protobuf.Writer.create();
  writer.uint32(26).fork().uint32(120).uint32(2).uint32(10).string(layerName);
  writer.uint32(18).fork().uint32(24).uint32(3).uint32(34).fork();
  for (const command of commands) writer.uint32(command);
  return writer.ldelim().ldelim().uint32(40).uint32(MVT_EXTENT).ldelim().finish();
}
