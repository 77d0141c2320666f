import { BlobSource, Input, MATROSKA, MP4, QTFF, WEBM } from 'mediabunny';
import { toLocalClockTime } from '../../core/clock-time.ts';

/** A camera whose clock was never set writes an earlier date. */
const MIN_RECORDING_DATE = new Date('2005-01-01');

/** Resolves to the clock time in a video's tags, converted from UTC to this device's time zone, or null if it has none. */
export async function readTaggedStartTime(file: Blob): Promise<number | null> {
  using input = new Input({ source: new BlobSource(file), formats: [MP4, QTFF, WEBM, MATROSKA] });
  if (!(await input.canRead())) return null;
  const { date, creationTime } = await input.getMetadataTags();
  // `date` survives trimming and copying, but may be a bare year or day.
  const hasTimeOfDay = date && date.getTime() % 86_400_000 !== 0;
  const instant = [hasTimeOfDay ? date : undefined, creationTime].find(
    (each) => each && each >= MIN_RECORDING_DATE && each.getFullYear() < 3000,
  );
  return instant ? toLocalClockTime(instant) : null;
}
