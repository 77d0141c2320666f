import type { CameraGeoreference } from '../../geo/georeference.ts';
import { parseCameraGeoreference } from './camera-tags.ts';
import { readTags } from './tags.ts';

export type CameraPoseTags = Omit<CameraGeoreference, 'lens' | 'layout'>;

/** Reads a photo's location, attitude and height without decoding it. Resolves to undefined if it has no valid tags. */
export async function readCameraPose(file: Blob): Promise<CameraPoseTags | undefined> {
  try {
    // Only the lens and the layout depend on the image's size.
    return parseCameraGeoreference(await readTags(file), { width: 1, height: 1 });
  } catch {
    // The photo's run reports it.
    return undefined;
  }
}
