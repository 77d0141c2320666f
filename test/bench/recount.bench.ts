import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { countCrossings } from '../../src/counting/counts.ts';
import { computeStudy, findStudyFrame } from '../../src/counting/study/study.ts';
import { summarizeStudy } from '../../src/counting/study/summary.ts';
import { EMPTY_VIDEO_ANALYSIS } from '../../src/counting/video-analysis.ts';
import { generateMotLines } from '../../src/export/traffic/mot.ts';
import { createStudyTables } from '../../src/export/traffic/study-tables.ts';
import { DEFAULT_FILTER } from '../../src/survey/survey.ts';
import { DEFAULT_TRAFFIC_SETTINGS } from '../../src/survey/traffic-settings.ts';
import { interpolateBoxes } from '../../src/tracking/tracking-result.ts';
import { createCarCandidate, createZoneFixture, simulateTracking, TEST_FRAME_SIZE } from '../support/tracking.ts';
import { createDroneMotion } from '../support/traffic.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as () => void;

function measureTime<Result>(name: string, run: () => Result): Result {
  const start = performance.now();
  const result = run();
  console.log(`${name}: ${(performance.now() - start).toFixed(1)} ms`);
  return result;
}

function measureRetainedMegabytes(): number {
  collectGarbage();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 1e6;
}

// One battery's hover over ten lanes, with 50 cars in view.
const FILE_SECONDS = 1200;
const createLanes = (seconds: number) =>
  Array.from({ length: 50 }, (_, index) =>
    createCarCandidate(((index * 217 + 80 * seconds) % 1085) - 40, 200 + 20 * (index % 10)),
  ).filter(({ cx }) => cx > 0 && cx < TEST_FRAME_SIZE.width);
const trackingResult = measureTime('Tracking 20 minutes', () =>
  simulateTracking(FILE_SECONDS, createLanes, createDroneMotion(TEST_FRAME_SIZE, { shake: 3 })),
);
console.log(`${trackingResult.tracks.classes.length} tracks, ${trackingResult.tracks.frameIndices.length} points`);
for (const x of [400, 500, 600])
  measureTime('Counting a gate that has moved', () =>
    countCrossings(trackingResult, [createZoneFixture('Gate', x, 150, x, 450)], DEFAULT_FILTER),
  );
const trafficCounts = measureTime('Counting a zone', () =>
  countCrossings(trackingResult, [createZoneFixture('Zone', 400, 150, 600, 150, 600, 450, 400, 450)], DEFAULT_FILTER),
);
measureTime("A frame's boxes", () => interpolateBoxes(trackingResult, trafficCounts.trackIndices, 600));
measureTime('MOT lines', () => [...generateMotLines(trafficCounts, 30)].length);

const trackingResults = [0, 1, 2].map(() => structuredClone(trackingResult));

/** Counts an hour in three files, with the west arm at `x`, up to the tables that the screen shows. */
function recountStudy(x: number) {
  const zones = [
    createZoneFixture('West', x, 150, x, 450),
    createZoneFixture('East', 700, 150, 700, 450),
    createZoneFixture('North', 350, 100, 650, 100),
    createZoneFixture('South', 350, 500, 650, 500),
  ];
  const videoInfo = { size: TEST_FRAME_SIZE, duration: FILE_SECONDS, frameRate: 10 };
  const videos = trackingResults.map((result, index) => ({
    id: String(index),
    path: String(index),
    analysis: {
      ...EMPTY_VIDEO_ANALYSIS,
      zones,
      videoInfo,
      trackingResult: result,
      taggedStartTime: FILE_SECONDS * index,
    },
  }));
  const summary = summarizeStudy(computeStudy(videos, findStudyFrame(videos[0]!)!), DEFAULT_TRAFFIC_SETTINGS);
  createStudyTables(summary);
  return summary;
}

const initialMegabytes = measureRetainedMegabytes();
let summary = measureTime("An hour's study, first count", () => recountStudy(300));
for (let round = 1; round <= 20; round++)
  summary = measureTime("An hour's study, after an arm has moved", () => recountStudy(300 - round));
// A forced collection discards optimized code, so it follows the timed rounds.
for (const round of [21, 22]) {
  summary = recountStudy(300 - round);
  console.log(`Retained: ${(measureRetainedMegabytes() - initialMegabytes).toFixed(1)} MB`);
}
console.log(`${summary.countedPassages.length} vehicles`);
