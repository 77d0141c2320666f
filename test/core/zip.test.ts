import { crc32, inflateRawSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { createZip } from '../../src/core/zip.ts';

test.for([false, true])(
  'the local header has the sizes and CRC, without ZIP64 (compressed: %s)',
  async (isCompressed) => {
    const bytes = Buffer.from('<kml/>'.repeat(100));
    const archive = Buffer.from(await (await createZip([{ path: 'doc.kml', bytes, isCompressed }])).bytes());
    const [method, checksum, storedSize, size] = [
      archive.readUInt16LE(8),
      ...[14, 18, 22].map((offset) => archive.readUInt32LE(offset)),
    ];
    expect([method, checksum, size]).toEqual([isCompressed ? 8 : 0, crc32(bytes), bytes.length]);
    const dataOffset = 30 + archive.readUInt16LE(26) + archive.readUInt16LE(28);
    const data = archive.subarray(dataOffset, dataOffset + storedSize);
    expect(isCompressed ? inflateRawSync(data) : data).toEqual(bytes);
  },
);
