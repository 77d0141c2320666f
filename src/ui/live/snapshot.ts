import type { LiveResult } from '../../app/live-session.ts';
import { drawBoxAnnotations } from '../../media/image/annotations.ts';
import { createCanvasContext, encodeJpeg } from '../../media/image/canvas.ts';
import type { DetectionFilter } from '../../survey/survey.ts';
import { downloadBlob } from '../common/download.ts';
import { getLiveAnnotations } from './annotations.ts';

/** Downloads the analyzed frame with its boxes, named by the local time. */
export async function saveSnapshot(result: LiveResult, filter: DetectionFilter): Promise<void> {
  const { image, capturedAt } = result.frame;
  const context = createCanvasContext(image);
  context.drawImage(image, 0, 0);
  drawBoxAnnotations(context, getLiveAnnotations(result, filter, capturedAt), { scale: 1, x: 0, y: 0 }, image);
  // The `sv` locale formats dates as ISO 8601.
  const timestamp = new Date().toLocaleString('sv').replaceAll(':', '.');
  downloadBlob(await encodeJpeg(context, 0.95), `Speck ${timestamp}.jpg`);
}
