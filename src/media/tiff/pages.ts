import { isPage, openTiffFile } from './file.ts';

/**
 * Resolves to the directory offset of each page of a TIFF. A directory that cannot be read counts as the last page, so
 * that it fails when opened instead of being skipped.
 */
export async function findTiffPageOffsets(file: Blob): Promise<number[]> {
  const tiff = await openTiffFile(file);
  const pageOffsets: number[] = [];
  const visitedOffsets = new Set<number>();
  for (let offset = tiff.firstIFDOffset; offset !== 0 && !visitedOffsets.has(offset);) {
    visitedOffsets.add(offset);
    const directory = await tiff.parser.parseFileDirectoryAt(offset).catch(() => undefined);
    if (!directory || visitedOffsets.size === 1 || isPage(directory)) pageOffsets.push(offset);
    offset = directory?.nextIFDByteOffset ?? 0;
  }
  return pageOffsets;
}
