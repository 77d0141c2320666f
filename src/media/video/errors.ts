import { defineErrors } from '../../core/errors.ts';
import { formatTimecode } from '../../core/timecode.ts';

const CONVERSION_ADVICE = 'Convert it to H.264 in an MP4, with HandBrake or ffmpeg for example.';
const HEVC_ADVICE =
  ' Or open it in Safari, or in Chrome or Edge on a computer that plays H.265, or set the drone to record H.264.';
const CODEC_NAMES: Record<string, string> = {
  hevc: 'H.265 (HEVC)',
  prores: 'ProRes',
  mp4v: 'MPEG-4 Part 2',
  jpeg: 'Motion JPEG',
  mjpa: 'Motion JPEG',
};

export const videoErrors = defineErrors('video', {
  'no-encoder': 'This browser cannot encode video. Use a current Chrome or Edge.',
  damaged: ({ cause }: { cause: string }) => `The video is damaged or cannot be read. (${cause})`,
  'empty-file': 'The file is empty.',
  'decode-failed': ({ seconds, cause }: { seconds: number; cause: string }) =>
    `The video cannot be read beyond ${formatTimecode(seconds, 1)}. (${cause})`,
  truncated: ({ seconds }: { seconds: number }) =>
    `The file is cut short: it cannot be read beyond ${formatTimecode(seconds, 1)}. Copy it from the card again.`,
  'no-video-track':
    'The file holds no video that can be read. Copy it from the card again. If the recording was cut off, as by a flat battery, put the card back in the drone and switch it on: many drones then repair the file.',
  'audio-only': 'The file holds only sound.',
  'unsupported-container': `This is not an MP4, MOV or WebM video, whatever its name says. ${CONVERSION_ADVICE}`,
  'no-webcodecs':
    'This browser cannot decode video files (it has no WebCodecs). Use a current Chrome, Edge, Firefox or Safari.',
  'unsupported-h264-profile': `This browser cannot decode this kind of H.264, which may be 10-bit, 4:2:2 or too large. ${CONVERSION_ADVICE}`,
  'unsupported-codec': ({ codec }: { codec: string }) =>
    `This video is ${CODEC_NAMES[codec] ?? codec.toUpperCase()}, which this browser cannot decode. ${CONVERSION_ADVICE}${codec === 'hevc' ? HEVC_ADVICE : ''}`,
});
