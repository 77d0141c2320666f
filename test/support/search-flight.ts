import sharp from 'sharp';
import { offsetLocation } from '../../src/geo/ellipsoid.ts';
import { encodeVideo } from './encode-video.ts';
import type { TestFile } from './survey-steps.ts';
import { TINY_MODEL_COLORS } from './tiny-model.ts';
import { createSeededRandom } from './traffic.ts';

// A drone flies north over a meadow with its camera straight down, past one person.

export const SEARCH_FRAME_SIZE = { width: 640, height: 360 };
const [SECONDS, FRAME_RATE] = [3, 10];
const [HEIGHT_METERS, METERS_PER_SECOND, FOCAL_LENGTH_MILLIMETERS] = [30, 4, 24];
const PIXELS_PER_METER = (SEARCH_FRAME_SIZE.width * FOCAL_LENGTH_MILLIMETERS) / 34.6 / HEIGHT_METERS;
const START_LOCATION = { latitude: 46.5, longitude: 8.25 };
/** East and north of the start, in meters. */
const PERSON_OFFSET = { x: 12, y: 6 };
export const PERSON_LOCATION = offsetLocation(START_LOCATION, PERSON_OFFSET);

export function getDroneLocation(time: number) {
  return offsetLocation(START_LOCATION, { x: 0, y: METERS_PER_SECOND * time });
}

export function getPersonCenter(time: number) {
  return {
    x: SEARCH_FRAME_SIZE.width / 2 + PIXELS_PER_METER * PERSON_OFFSET.x,
    y: SEARCH_FRAME_SIZE.height / 2 - PIXELS_PER_METER * (PERSON_OFFSET.y - METERS_PER_SECOND * time),
  };
}

function renderSearchFrame(time: number): Promise<Buffer> {
  const { width, height } = SEARCH_FRAME_SIZE;
  const random = createSeededRandom(3);
  const patches = Array.from({ length: 400 }, () => {
    const [x, y] = [width * random(), height * (2 * random() - 1) + PIXELS_PER_METER * METERS_PER_SECOND * time];
    return `<circle cx="${x}" cy="${y}" r="${6 + 14 * random()}" fill="hsl(100,30%,${26 + 20 * random()}%)"/>`;
  });
  const { x, y } = getPersonCenter(time);
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">
    <rect width="100%" height="100%" fill="#6a8049"/>${patches.join('')}
    <rect x="${x - 8}" y="${y - 8}" width="16" height="16" fill="${TINY_MODEL_COLORS.person[0]}"/></svg>`;
  return sharp(Buffer.from(svg)).jpeg({ quality: 90 }).toBuffer();
}

const FRAME_TIMES = Array.from({ length: SECONDS * FRAME_RATE }, (_, index) => index / FRAME_RATE);

export async function createSearchVideo(name = 'DJI_0042.MP4'): Promise<TestFile> {
  const buffer = await encodeVideo(await Promise.all(FRAME_TIMES.map(renderSearchFrame)), FRAME_RATE);
  return { name, mimeType: 'video/mp4', buffer };
}

/** Returns the flight's subtitles in DJI's bracketed dialect. The first frame is at 13:14:20. */
export function createSearchSubtitles(hasAttitude: boolean, name = 'DJI_0042.SRT'): TestFile {
  const formatTime = (time: number) => `00:00:0${time.toFixed(3).replace('.', ',')}`;
  const cues = FRAME_TIMES.map((time, index) => {
    const { latitude, longitude } = getDroneLocation(time);
    return `${index + 1}\n${formatTime(time)} --> ${formatTime(time + 1 / FRAME_RATE)}
2026-05-27 13:14:${(20 + time).toFixed(3)}
[focal_len: ${FOCAL_LENGTH_MILLIMETERS}.00] [latitude: ${latitude.toFixed(6)}] [longitude: ${longitude.toFixed(6)}] [rel_alt: ${HEIGHT_METERS}.000 abs_alt: 900.000] ${hasAttitude ? '[gb_yaw: 0.0 gb_pitch: -90.0 gb_roll: 0.0]' : ''}\n`;
  });
  return { name, mimeType: 'text/plain', buffer: Buffer.from(cues.join('\n')) };
}
