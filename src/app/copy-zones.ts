import { projectZone, type Zone } from '../counting/zones.ts';
import type { FrameFeatures } from '../registration/frame-matching.ts';
import type { TimeRange } from '../tracking/tracking-result.ts';
import { getProbeTimes, withVideoWorker } from './video-worker.ts';

/** Zones, and the features of each zone's reference frame by `frameTime`. */
export interface ZoneTemplate {
  zones: readonly Zone[];
  featuresByTime: Map<number, FrameFeatures>;
}

export function createZoneTemplate(file: Blob, zones: readonly Zone[], signal: AbortSignal): Promise<ZoneTemplate> {
  return withVideoWorker(file, async (client) => {
    const featuresByTime = new Map<number, FrameFeatures>();
    for (const { frameTime } of zones) {
      if (!featuresByTime.has(frameTime))
        featuresByTime.set(
          frameTime,
          await client.callService((service) => service.extractFeatures(frameTime), signal),
        );
    }
    return { zones, featuresByTime };
  });
}

/** Projects the zones into `range` of another video. Omits each zone whose reference frame cannot be registered. */
export function applyZoneTemplate(
  file: Blob,
  range: TimeRange,
  { zones, featuresByTime }: ZoneTemplate,
  signal: AbortSignal,
): Promise<Zone[]> {
  const frameTimes = [...featuresByTime.keys()];
  return withVideoWorker(file, async (client) => {
    let copies: (Zone | undefined)[] = [];
    for (const time of getProbeTimes(range)) {
      const homographies = await client.callService(
        (service) => service.findHomographies([...featuresByTime.values()], time),
        signal,
      );
      copies = zones.map((zone, index) => {
        const homography = homographies[frameTimes.indexOf(zone.frameTime)];
        return copies[index] ?? (homography && projectZone(zone, homography, time));
      });
      if (copies.every(Boolean)) break;
    }
    return copies.filter((copy) => copy !== undefined);
  });
}
