import type { Zone } from '../../src/counting/zones.ts';
import type { Candidate } from '../../src/detection/detections.ts';
import {
  composeHomographies,
  IDENTITY_HOMOGRAPHY,
  invertHomography,
  projectBox,
  type Homography,
} from '../../src/registration/homography.ts';
import { TrackRecorder } from '../../src/tracking/track-recorder.ts';
import { createRoute } from './traffic.ts';

export const [PERSON, CAR, VAN] = [0, 1, 2];
export const TEST_TRACKING_MODEL = {
  id: 'made',
  name: 'Made',
  groups: [
    { name: 'person', label: 'People', confidenceThreshold: 0.2 },
    { name: 'vehicle', label: 'Vehicles', confidenceThreshold: 0.35 },
  ],
  classes: [
    { name: 'person', label: 'Person', group: 'person', sizeRangeMeters: [0.2, 3] },
    { name: 'car', label: 'Car', group: 'vehicle', sizeRangeMeters: [1.4, 8] },
    { name: 'van', label: 'Van', group: 'vehicle' },
  ],
};
export const TEST_FRAME_SIZE = { width: 1000, height: 600 };

/** A high-score detection, 20 px long. */
export function createCarCandidate(cx: number, cy: number, overrides: Partial<Candidate> = {}): Candidate {
  return { cx, cy, w: 20, h: 10, score: 0.8, classIndex: CAR, ...overrides };
}

export function createZoneFixture(name: string, ...coordinates: number[]): Zone {
  return {
    id: name,
    name,
    kind: coordinates.length === 4 ? 'gate' : 'zone',
    frameTime: 0,
    points: createRoute(...coordinates),
  };
}

/** Tracks the detections that `scene` returns in ground coordinates, as seen by `camera`, at 10 frames per second. */
export function simulateTracking(
  seconds: number,
  scene: (time: number) => Candidate[],
  camera: (time: number) => Homography = () => IDENTITY_HOMOGRAPHY,
) {
  const range = { start: 0, end: seconds };
  const recorder = new TrackRecorder({
    size: TEST_FRAME_SIZE,
    model: TEST_TRACKING_MODEL,
    plan: { detectionRange: range, registrationRange: range, frameRate: 10, longSide: 1000 },
  });
  for (let frame = 0; frame <= seconds * 10; frame++) {
    const [view, previousView] = [camera(frame / 10), camera(Math.max(0, frame - 1) / 10)];
    const detections = scene(frame / 10).map((each) => ({ ...each, ...projectBox(view, each) }));
    recorder.addFrame(frame / 10, detections, {
      pose: invertHomography(view),
      frameMotion: composeHomographies(invertHomography(previousView), view),
      isLost: false,
    });
  }
  return recorder.getResult(true);
}
