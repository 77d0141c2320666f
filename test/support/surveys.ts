import type { Box, Size } from '../../src/core/geometry.ts';
import { packDetections } from '../../src/detection/detections.ts';
import { DEFAULT_DETECTION_SETTINGS } from '../../src/detection/settings.ts';
import type { DetectionRun, Photo, RunModel, Survey } from '../../src/survey/survey.ts';

export const [PERSON, CAR, VAN] = [0, 1, 2];

export const TEST_RUN_MODEL: RunModel = {
  id: 'test',
  name: 'Test',
  groups: [
    { name: 'person', label: 'People', confidenceThreshold: 0.2 },
    { name: 'vehicle', label: 'Vehicles', confidenceThreshold: 0.35 },
  ],
  classes: [
    { name: 'pedestrian', label: 'Person', group: 'person' },
    { name: 'car', label: 'Car', group: 'vehicle' },
    { name: 'van', label: 'Van', group: 'vehicle' },
  ],
};

export type PartialDetection = Partial<Box> & { score?: number; classIndex?: number };

/** Omitted detection fields default to a 20-px person at (100, 100) with score 0.5. */
export function createRunFixture(
  id: string,
  partialDetections: PartialDetection[],
  size: Size = { width: 1000, height: 500 },
): DetectionRun {
  const defaults = { cx: 100, cy: 100, w: 20, h: 20, score: 0.5, classIndex: PERSON, alternatives: [] };
  const detections = packDetections(partialDetections.map((each) => ({ ...defaults, ...each })));
  return {
    id,
    finishedAt: 0,
    model: TEST_RUN_MODEL,
    settings: { ...DEFAULT_DETECTION_SETTINGS, minScore: 0.1 },
    size,
    detections,
  };
}

export function createPhotoFixture(id: string, overrides: Partial<Photo> = {}): Photo {
  const item = { id, order: 0, path: `${id}.jpg`, sizeBytes: 1, fingerprint: id };
  return {
    ...item,
    kind: 'photo',
    state: overrides.run ? 'done' : 'waiting',
    interruptedRunCount: 0,
    reviews: [],
    ...overrides,
  };
}

export const TEST_SURVEY: Survey = {
  id: 'survey',
  name: 'North ridge',
  createdAt: 0,
  openedAt: 0,
  isPaused: false,
  filter: { confidenceThresholds: {}, hiddenLabels: [] },
};
