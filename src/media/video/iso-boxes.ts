// The parts of an MP4 or QuickTime file that mediabunny does not expose.

export interface IsoBox {
  type: string;
  /** The byte range of the payload. `end` is past the end of a truncated file. */
  start: number;
  end: number;
}

/** A range of the track's timestamps, in seconds, that a player shows at `playbackRate`. */
export interface Edit {
  sourceStart: number;
  sourceEnd: number;
  playbackRate: number;
}

export async function readBytes(file: Blob, start: number, end: number): Promise<DataView> {
  return new DataView(await file.slice(start, end).arrayBuffer());
}

export async function* readChildBoxes(file: Blob, parent = { start: 0, end: file.size }): AsyncGenerator<IsoBox> {
  for (let offset = parent.start; offset + 8 <= Math.min(parent.end, file.size);) {
    const header = await readBytes(file, offset, offset + 16);
    const isLarge = header.getUint32(0) === 1 && header.byteLength === 16;
    const size = isLarge ? Number(header.getBigUint64(8)) : header.getUint32(0) || parent.end - offset;
    if (size < 8) return;
    const type = String.fromCharCode(...new Uint8Array(header.buffer, 4, 4));
    yield { type, start: offset + (isLarge ? 16 : 8), end: offset + size };
    offset += size;
  }
}

export async function findBox(file: Blob, path: string[], parent?: IsoBox): Promise<IsoBox | undefined> {
  if (path.length === 0) return parent;
  for await (const box of readChildBoxes(file, parent))
    if (box.type === path[0]) return findBox(file, path.slice(1), box);
}

/** Returns the field after the two dates of a header box: the track ID of `tkhd`, or the timescale of the others. */
export async function readHeaderField(file: Blob, path: string[], parent: IsoBox): Promise<number | undefined> {
  const box = await findBox(file, path, parent);
  const view = box && (await readBytes(file, box.start, box.start + 24));
  return view?.getUint32(view.getUint8(0) === 1 ? 20 : 12);
}

/** mediabunny's timestamps, or the track's own. */
type TimeBase = 'mediabunny' | 'media';

function parseEditList(view: DataView, movieTimescale: number, mediaTimescale: number, timeBase: TimeBase): Edit[] {
  const fieldSize = view.getUint8(0) === 1 ? 8 : 4;
  const entrySize = 2 * fieldSize + 4;
  const entryCount = Math.min(view.getUint32(4), Math.floor((view.byteLength - 8) / entrySize));
  const entries = Array.from({ length: entryCount }, (_, index) => {
    const offset = 8 + index * entrySize;
    const [duration, mediaTime] =
      fieldSize === 8
        ? [view.getBigUint64(offset), view.getBigInt64(offset + 8)]
        : [view.getUint32(offset), view.getInt32(offset + 4)];
    return {
      duration: Number(duration) / movieTimescale,
      mediaTime: Number(mediaTime) / mediaTimescale,
      playbackRate: view.getInt32(offset + 2 * fieldSize) / 65536,
    };
  });
  // mediabunny shifts timestamps so that the first edit, if its rate is 1, starts after the leading empty edits.
  const firstIndex = entries.findIndex(({ mediaTime }) => mediaTime >= 0);
  const delay = entries.slice(0, firstIndex).reduce((sum, { duration }) => sum + duration, 0);
  const timestampOffset =
    timeBase === 'mediabunny' && entries[firstIndex]?.playbackRate === 1 ? delay - entries[firstIndex].mediaTime : 0;
  return entries
    .filter(({ mediaTime, playbackRate }) => mediaTime >= 0 && playbackRate > 0)
    .map(({ duration, mediaTime, playbackRate }) => ({
      sourceStart: mediaTime + timestampOffset,
      // A duration of 0, as in a fragmented file, extends to the end of the track.
      sourceEnd: mediaTime + timestampOffset + (duration * playbackRate || Infinity),
      playbackRate,
    }));
}

/** Returns the edits of a track, without empty edits and dwells. */
export async function readEditList(file: Blob, trackId: number, timeBase: TimeBase = 'mediabunny'): Promise<Edit[]> {
  const movie = await findBox(file, ['moov']);
  if (!movie) return [];
  for await (const track of readChildBoxes(file, movie)) {
    if (track.type !== 'trak' || (await readHeaderField(file, ['tkhd'], track)) !== trackId) continue;
    const box = await findBox(file, ['edts', 'elst'], track);
    if (!box) break;
    return parseEditList(
      await readBytes(file, box.start, box.end),
      (await readHeaderField(file, ['mvhd'], movie))!,
      (await readHeaderField(file, ['mdia', 'mdhd'], track))!,
      timeBase,
    );
  }
  return [];
}

/** Whether the file ends inside media data or a fragment header. Other trailing bytes are vendor metadata. */
export async function isIsoFileTruncated(file: Blob): Promise<boolean> {
  let lastBox: IsoBox | undefined;
  for await (const box of readChildBoxes(file)) lastBox = box;
  return lastBox?.type === 'moof' || (lastBox?.type === 'mdat' && lastBox.end > file.size);
}
