/** The byte range of a transport stream in which one video stream has continuous timestamps. */
export interface ContinuousRange {
  start: number;
  end: number;
}

interface VideoRun {
  start: number;
  /** The offset and the decode timestamp of the latest video frame. */
  lastOffset: number;
  lastTimestamp: number;
}

const SYNC_BYTE = 0x47;
/** Plain packets, packets with the 4-byte prefix of M2TS, and packets with a Reed-Solomon suffix. */
const PACKET_STRIDES = [188, 192, 204];
const PACKET_SIZE = 188;
const CHUNK_SIZE = 8 << 20;
/** The bytes that resynchronization reads ahead. */
const LOOKAHEAD_SIZE = 4 * 204;
const TICKS_PER_SECOND = 90_000;
const TIMESTAMP_MODULUS = 2 ** 33;
/** A timestamp step outside this range, in seconds, is a discontinuity. FFmpeg has the same upper limit. */
const CONTINUOUS_STEP = { min: -0.5, max: 10 };

/** Returns the DTS, or else the PTS, of the video PES packet that starts in the packet at `offset`. */
function readVideoTimestamp(bytes: Uint8Array, offset: number): number | undefined {
  const start = offset + 4 + (bytes[offset + 3]! & 0x20 ? 1 + bytes[offset + 4]! : 0);
  const header = bytes.subarray(start, offset + PACKET_SIZE);
  const isVideo = header[0] === 0 && header[1] === 0 && header[2] === 1 && header[3]! >> 4 === 0xe;
  const field = header.subarray(header[7]! & 0x40 ? 14 : 9);
  if (!isVideo || !(header[7]! & 0x80) || field.length < 5) return undefined;
  const lowBits = (field[1]! << 22) | ((field[2]! >> 1) << 15) | (field[3]! << 7) | (field[4]! >> 1);
  return ((field[0]! >> 1) & 7) * 2 ** 30 + lowBits;
}

function isContinuous(previousTimestamp: number, timestamp: number): boolean {
  const ticks = (timestamp - previousTimestamp + 1.5 * TIMESTAMP_MODULUS) % TIMESTAMP_MODULUS;
  const seconds = (ticks - TIMESTAMP_MODULUS / 2) / TICKS_PER_SECOND;
  return seconds >= CONTINUOUS_STEP.min && seconds <= CONTINUOUS_STEP.max;
}

/**
 * Splits an MPEG transport stream where its video timestamps jump or its video PID is replaced, as in concatenated
 * files, which mediabunny cannot seek. Reads the whole file once. `isTruncated` is set if it ends inside a packet.
 */
export async function splitTransportStream(file: Blob): Promise<{ ranges: ContinuousRange[]; isTruncated: boolean }> {
  const runs: VideoRun[] = [];
  const runsByPid = new Map<number, VideoRun>();
  let [position, stride] = [0, 0];
  /** The offset of the first program association table after the latest video frame. */
  let tableOffset: number | undefined;
  while (position + PACKET_SIZE <= file.size) {
    const bytes = new Uint8Array(await file.slice(position, position + CHUNK_SIZE + LOOKAHEAD_SIZE).arrayBuffer());
    const hasSyncByte = (index: number): boolean => index >= bytes.length || bytes[index] === SYNC_BYTE;
    let offset = 0;
    while (offset < CHUNK_SIZE && offset + PACKET_SIZE <= bytes.length) {
      if (stride === 0 || !hasSyncByte(offset) || !hasSyncByte(offset + stride)) {
        const isPacketStart = (size: number): boolean =>
          [0, 1, 2, 3].every((count) => hasSyncByte(offset + count * size));
        stride = (hasSyncByte(offset) && PACKET_STRIDES.find(isPacketStart)) || 0;
      }
      if (stride > 0 && bytes[offset + 1]! & 0x40) {
        const packetStart = Math.max(0, position + offset - (stride === 192 ? 4 : 0));
        const pid = ((bytes[offset + 1]! & 0x1f) << 8) | bytes[offset + 2]!;
        if (pid === 0) tableOffset ??= packetStart;
        const timestamp = readVideoTimestamp(bytes, offset);
        if (timestamp !== undefined) {
          const run = runsByPid.get(pid);
          const latest = { lastOffset: packetStart, lastTimestamp: timestamp };
          if (run && isContinuous(run.lastTimestamp, timestamp)) Object.assign(run, latest);
          else runsByPid.set(pid, runs[runs.push({ start: tableOffset ?? packetStart, ...latest }) - 1]!);
          tableOffset = undefined;
        }
      }
      offset += stride || 1;
    }
    position += offset;
  }

  const starts: number[] = [];
  let lastFrameOffset = -1;
  for (const { start, lastOffset } of runs) {
    // A run that overlaps an earlier one belongs to another program.
    if (start <= lastFrameOffset) continue;
    starts.push(starts.length === 0 ? 0 : start);
    lastFrameOffset = lastOffset;
  }
  return {
    ranges: starts.map((start, index) => ({ start, end: starts[index + 1] ?? file.size })),
    isTruncated: position < file.size,
  };
}
