import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatClockTime, parseClockTime } from '../../../src/core/clock-time.ts';
import { clamp } from '../../../src/core/geometry.ts';
import {
  computeSampleResult,
  findJoinCandidates,
  findNextSample,
  getPassageOutcome,
  listUnfinishedPassages,
} from '../../../src/counting/study/checks.ts';
import type { StudyTrack } from '../../../src/counting/study/journeys.ts';
import { createJunction } from '../../../src/counting/study/junction.ts';
import { computeQuantile, computeWilsonInterval } from '../../../src/counting/study/statistics.ts';
import { computeStudy, findStudyFrame, type Study } from '../../../src/counting/study/study.ts';
import { listHeadways, summarizeStudy } from '../../../src/counting/study/summary.ts';
import type { StudyVideo } from '../../../src/counting/study/timeline.ts';
import { createTrackReview, updateTrackReviews, type TrackCorrection } from '../../../src/counting/track-reviews.ts';
import { EMPTY_VIDEO_ANALYSIS, type VideoAnalysis } from '../../../src/counting/video-analysis.ts';
import type { Zone } from '../../../src/counting/zones.ts';
import type { Candidate } from '../../../src/detection/detections.ts';
import { createStudyTables } from '../../../src/export/traffic/study-tables.ts';
import { listStudyWarnings } from '../../../src/export/traffic/study-text.ts';
import { IDENTITY_HOMOGRAPHY, projectPoint, type Homography } from '../../../src/registration/homography.ts';
import { DEFAULT_TRAFFIC_SETTINGS } from '../../../src/survey/traffic-settings.ts';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../../support/arbitrary.ts';
import {
  createCarCandidate,
  createZoneFixture,
  PERSON,
  simulateTracking,
  TEST_FRAME_SIZE,
  VAN,
} from '../../support/tracking.ts';
import { createDroneMotion } from '../../support/traffic.ts';

/** A T-junction. Cars are 20 px long, so the ruler's 0.225 m per pixel makes them 4.5 m. */
const ARMS = [
  createZoneFixture('West', 400, 260, 400, 340),
  createZoneFixture('East', 600, 260, 600, 340),
  createZoneFixture('South', 460, 400, 540, 400),
];
const RULER: Zone = { ...createZoneFixture('Ruler', 0, 0, 200, 0), role: 'ruler', lengthMeters: 45 };
const START = parseClockTime('2026-05-27 08:00')!;

function createVideo(
  path: string,
  seconds: number,
  scene: (time: number) => Candidate[],
  analysis: Partial<VideoAnalysis> = {},
  camera?: (time: number) => Homography,
): StudyVideo {
  const isInFrame = ({ cx }: Candidate) => cx > 0 && cx < TEST_FRAME_SIZE.width;
  const trackingResult = simulateTracking(seconds, (time) => scene(time).filter(isInFrame), camera);
  const videoInfo = { size: TEST_FRAME_SIZE, duration: seconds, frameRate: 10 };
  return { id: path, path, analysis: { ...EMPTY_VIDEO_ANALYSIS, videoInfo, zones: ARMS, trackingResult, ...analysis } };
}

const countStudy = (...videos: StudyVideo[]) => computeStudy(videos, findStudyFrame(videos[0]!)!);
const listMovements = ({ passages, junction: { arms } }: Study) =>
  passages.flatMap(({ movement }) =>
    movement ? `${arms[movement.fromArmIndex]!.zone.name} ${arms[movement.toArmIndex]!.zone.name}` : [],
  );
/** Passes West at 2 s and East at 6 s. */
const driveEast = (time: number) => [createCarCandidate(300 + 50 * time, 315)];

function correctTrack(video: StudyVideo, { trackIndex }: StudyTrack, correction: TrackCorrection): StudyVideo {
  const { trackReviews, trackingResult } = video.analysis;
  const updatedReviews = updateTrackReviews(trackReviews, trackingResult!, trackIndex, correction);
  return { ...video, analysis: { ...video.analysis, trackReviews: updatedReviews } };
}

test('turn types do not depend on the rotation of the view, or on how the lines were drawn', async () => {
  await fc.assert(
    fc.property(
      createNumberArbitrary(0, 360),
      fc.boolean(),
      fc.shuffledSubarray(ARMS, { minLength: 3 }),
      (degrees, isReversed, arms) => {
        const view = createDroneMotion(TEST_FRAME_SIZE, { turn: degrees })(1);
        const junction = createJunction(
          arms.map((arm) => ({
            ...arm,
            points: (isReversed ? arm.points.toReversed() : arm.points).map((point) => projectPoint(view, point)),
          })),
        );
        const names = junction.arms.map(({ zone }) => zone.name);
        const turns = junction.movements
          .filter(({ turnType }) => turnType !== 'u-turn')
          .map(({ fromArmIndex, toArmIndex, turnType }) => `${names[fromArmIndex]} ${turnType} ${names[toArmIndex]}`);
        expect(turns.sort()).toEqual([
          'East left South',
          'East through West',
          'South left West',
          'South right East',
          'West right South',
          'West through East',
        ]);
      },
    ),
    SEEDED_RUN_PARAMETERS,
  );
});

test('five arms have one through movement each, and their bins are split into tables that fit a page', () => {
  const locatePoint = (degrees: number, radius: number) => [
    500 + radius * Math.sin((degrees * Math.PI) / 180),
    300 - radius * Math.cos((degrees * Math.PI) / 180),
  ];
  const zones = [0, 90, 150, 205, 270].map((degrees) =>
    createZoneFixture(String(degrees), ...locatePoint(degrees - 20, 110), ...locatePoint(degrees + 20, 110)),
  );
  const study = countStudy(createVideo('a', 8, driveEast, { zones }));
  expect(listMovements(study)).toEqual(['270 90']);
  const tables = createStudyTables(summarizeStudy(study, DEFAULT_TRAFFIC_SETTINGS)).Bins!;
  expect(tables.map(({ rows }) => rows.at(-1)!.cells.at(-2))).toEqual([1, 0, 0, 0, 0, 1]);
  expect(tables.at(-1)!.header.slice(2, -2)).toEqual(['Left', 'Through', 'Right to 150', 'Right to 205', 'U-turn']);
  expect(study.junction.movements.filter(({ turnType }) => turnType === 'through')).toHaveLength(5);
});

describe('the timeline', () => {
  test('a vehicle counts once wherever the cut is, and the second file needs no arms', () => {
    for (let tenths = 10; tenths <= 70; tenths++) {
      const cut = tenths / 10;
      const study = countStudy(
        createVideo('a', cut, driveEast, { taggedStartTime: START }),
        createVideo('b', 9 - cut, (time) => driveEast(time + cut + 0.03), {
          zones: [],
          taggedStartTime: Math.floor(START + cut),
        }),
      );
      expect([listMovements(study), listStudyWarnings(study)], `cut at ${cut} s`).toEqual([['West East'], []]);
    }
  });

  test('a two-wheeler that turns at the cut counts once', () => {
    const turnSouth = (time: number) => {
      const angle = clamp((time - 3) * 1.5, 0, Math.PI / 2);
      const [x, y] = [470 + 40 * Math.min(0, time - 3), 342 + 40 * Math.max(0, time - 3 - Math.PI / 3)];
      return [createCarCandidate(x + 27 * Math.sin(angle), y - 27 * Math.cos(angle), { w: 10, h: 10 })];
    };
    const study = countStudy(
      createVideo('a', 3.5, turnSouth, { taggedStartTime: START }),
      createVideo('b', 4, (time) => turnSouth(time + 3.53), { taggedStartTime: START + 3 }),
    );
    expect(listMovements(study)).toEqual(['West South']);
  });

  test.for([
    [
      'user',
      'DJI_20260527090000_0001_D.MP4',
      { correctedStartTime: START + 60, telemetry: { startClockTime: 9, samples: [{ time: 0 }] } },
      '08:01:00',
    ],
    [
      'subtitles',
      'DJI_20260527090000_0001_D.MP4',
      { telemetry: { startClockTime: START, samples: [{ time: 0 }] } },
      '08:00:00',
    ],
    ['name', 'card/DJI_20260527090000_0001_D.MP4', { taggedStartTime: START }, '09:00:00'],
    ['tags', 'DJI_0001.MP4', { taggedStartTime: START }, '08:00:00'],
    ['none', 'DJI_0001.MP4', { taggedStartTime: null }, '00:00:00'],
  ] as [string, string, Partial<VideoAnalysis>, string][])(
    'the clock source is %s',
    ([source, path, analysis, time]) => {
      const [file] = countStudy(createVideo(path, 1, () => [], analysis)).files;
      expect([file!.clockSource, formatClockTime(file!.range.start, 'seconds')]).toEqual([source, time]);
    },
  );

  test('overlapping, unregistered and untracked files add no counts and no filmed time, and are named', () => {
    const alignments = [{ referenceVideoId: 'a', referenceTime: 0, time: 0, homography: IDENTITY_HOMOGRAPHY }];
    const study = countStudy(
      createVideo('a', 8, driveEast, { taggedStartTime: START }),
      createVideo('copy', 8, driveEast, { taggedStartTime: START, zones: [], alignments }),
      createVideo('elsewhere', 8, driveEast, {
        taggedStartTime: START + 100,
        zones: [],
        alignments: [{ ...alignments[0]!, homography: null }],
      }),
      createVideo('waiting', 8, driveEast, { taggedStartTime: START + 200, trackingResult: undefined }),
    );
    expect(listMovements(study)).toEqual(['West East']);
    expect(study.filmedRanges).toEqual([{ start: START, end: START + 8 }]);
    expect(listStudyWarnings(study)).toEqual([
      expect.stringMatching(/^copy: 0:08 not counted.*overlaps/),
      expect.stringMatching(/^elsewhere: not counted.*not recognised/),
      expect.stringMatching(/^waiting: not counted.*not tracked/),
    ]);
  });

  test('a file without an alignment is registered by arms of the same names', () => {
    const view = createDroneMotion(TEST_FRAME_SIZE, { turn: 150 })(1);
    const zones = ARMS.map((arm) => ({
      ...arm,
      id: `${arm.id} 2`,
      points: arm.points.map((point) => projectPoint(view, point)),
    }));
    const study = countStudy(
      createVideo('a', 8, () => []),
      createVideo('b', 8, driveEast, { zones }, () => view),
    );
    expect(listMovements(study)).toEqual(['West East']);
  });

  test('time in which an arm is out of view is not filmed time', () => {
    const camera = createDroneMotion(TEST_FRAME_SIZE, { pan: { x: 42, y: 0 } });
    expect(countStudy(createVideo('a', 20, () => [], {}, camera)).filmedRanges).toEqual([{ start: 0, end: 10 }]);
  });

  test('time in which a lane is out of view is counted, with a warning', () => {
    const zones = [ARMS[0]!, createZoneFixture('East', 600, -150, 600, 400)];
    const study = countStudy(createVideo('a', 8, driveEast, { zones }));
    expect(listMovements(study)).toEqual(['West East']);
    expect(listStudyWarnings(study)).toContain(
      'a: for 0:08 a lane of an arm was out of view, so counts may be too low.',
    );
  });
});

describe('the summary', () => {
  const study = countStudy(createVideo('a', 8, driveEast));
  /** Repeats the study's passage `counts[index]` times in the quarter `index` from 08:00. */
  const createLongStudy = (counts: number[], filmedMinutes: [number, number][]): Study => ({
    ...study,
    filmedRanges: filmedMinutes.map(([start, end]) => ({ start: START + 60 * start, end: START + 60 * end })),
    passages: counts.flatMap((length, index) =>
      Array.from({ length }, () => ({ ...study.passages[0]!, time: START + 900 * index })),
    ),
  });

  test('the peak hour is the busiest four quarters, with partial ones scaled', () => {
    const { peakHour } = summarizeStudy(
      createLongStudy(
        [10, 100, 80, 150, 130, 20],
        [
          [0, 40],
          [45, 90],
        ],
      ),
      DEFAULT_TRAFFIC_SETTINGS,
    );
    const { start, volume, factor, filmedFraction } = peakHour!;
    expect([start, volume, factor, filmedFraction]).toEqual([START + 900, 500, 500 / 600, expect.closeTo(55 / 60)]);
  });

  test('an unfilmed bin has no estimate and is in no peak hour, and a long gap has no bins', () => {
    const { bins, peakHour } = summarizeStudy(
      createLongStudy(
        [9, 0, 9, 9, 1],
        [
          [0, 15],
          [30, 61],
          [6000, 6015],
        ],
      ),
      DEFAULT_TRAFFIC_SETTINGS,
    );
    expect(bins.map(({ estimatedCount }) => estimatedCount)).toEqual([9, undefined, 9, 9, undefined, 0]);
    expect(peakHour).toBeUndefined();
  });

  test('a label that no class includes gets a class of its own', () => {
    const summary = summarizeStudy(study, { ...DEFAULT_TRAFFIC_SETTINGS, classes: [] });
    expect(summary.getClass(study.passages[0]!).name).toBe('Car');
  });

  test('quantiles and intervals match reference values', () => {
    expect(computeQuantile([50, 10, 40, 20, 30], 0.85)).toBeCloseTo(44);
    expect(computeWilsonInterval(0, 50)).toEqual({ low: expect.closeTo(0), high: expect.closeTo(0.0713, 3) });
    expect(computeWilsonInterval(10, 100)).toEqual({ low: expect.closeTo(0.0552, 3), high: expect.closeTo(0.1744, 3) });
  });
});

describe('measurements', () => {
  const drivePlatoon = (time: number) =>
    [0, 1, 2, 3, 4, 5].map((index) => createCarCandidate(350 + 50 * (time - index), 305 + 16 * (index % 2)));
  const createTelemetry = (heightMeters: number, pitch?: number) => ({
    samples: [
      { time: 0, heightMeters, focalLengthMillimeters: 34.6, attitude: pitch ? { yaw: 0, pitch, roll: 0 } : undefined },
    ],
  });

  test('headways are measured within a lane', () => {
    const study = countStudy(createVideo('a', 12, drivePlatoon));
    const westIndex = study.junction.arms.findIndex(({ zone }) => zone.name === 'West');
    expect(listHeadways(study, westIndex)).toEqual(Array(4).fill(expect.closeTo(2, 1)));
  });

  test('waiting is measured, and is not part of the running speed', () => {
    const stopAndGo = (time: number) => [createCarCandidate(350 + 25 * (time - clamp(time - 5, 0, 10)), 315)];
    const [passage] = countStudy(createVideo('a', 24, stopAndGo, { zones: [...ARMS, RULER] })).passages;
    expect(Math.abs(passage!.waitingSeconds! - 10)).toBeLessThanOrEqual(0.5);
    expect(passage!.runningSpeed! / (25 * 0.225)).toBeCloseTo(1, 1);
  });

  test.for([
    ['no scale', {}, 'missing'],
    ['a ruler in feet', { zones: [...ARMS, { ...RULER, lengthMeters: 148 }] }, 'implausible'],
    ['a take-off point far above the road', { telemetry: createTelemetry(100) }, 'implausible'],
    ['a correct height', { telemetry: createTelemetry(225) }, undefined],
    ['a ruler and a wrong height', { telemetry: createTelemetry(100), zones: [...ARMS, RULER] }, undefined],
  ] as [string, Partial<VideoAnalysis>, string?][])('the scale is checked with %s', ([, analysis, problem]) => {
    const { scaleProblem, passages } = countStudy(createVideo('a', 12, drivePlatoon, analysis));
    expect(scaleProblem?.kind).toBe(problem);
    if (!problem) expect(passages[0]!.runningSpeed).toBeCloseTo(50 * 0.225, 0);
  });

  test('a tilted view gives speeds only if the telemetry has its pitch', () => {
    // A camera 100 m up, with a focal length of 1000 px and a pitch of -45°. The ground has 0.225 m per unit.
    const [unit, centerDepth] = [0.225 * Math.SQRT1_2, 100 * Math.SQRT2];
    const depth = [0, -unit, centerDepth + 300 * unit];
    const view = [
      [225, 0, -225 * 500].map((value, index) => value + 500 * depth[index]!),
      [0, 1000 * unit, -300_000 * unit].map((value, index) => value + 300 * depth[index]!),
      depth,
    ].flat() as unknown as Homography;
    const zones = [
      createZoneFixture('North', 460, 100, 540, 100),
      createZoneFixture('South', 460, 440, 540, 440),
      RULER,
    ].map((zone) => ({ ...zone, points: zone.points.map((point) => projectPoint(view, point)) }));
    const driveSouth = (time: number) =>
      [0, 1, 2, 3, 4, 5]
        .map((index) => createCarCandidate(500, 60 + 50 * (time - index), { w: 10, h: 20 }))
        .filter(({ cy }) => cy > 0 && cy < 490);
    expect(countStudy(createVideo('a', 14, driveSouth, { zones }, () => view)).scaleProblem?.kind).toBe('tilted');
    const study = countStudy(
      createVideo('a', 14, driveSouth, { zones: zones.slice(0, 2), telemetry: createTelemetry(100, -45) }, () => view),
    );
    expect(study.scaleProblem).toBeUndefined();
    expect(study.passages[0]!.runningSpeed! / (50 * 0.225)).toBeCloseTo(1, 1);
  });

  test('a cyclist on a crossing counts once, without the rider, and one on the road is a vehicle', () => {
    const video = createVideo('a', 8, (time) => [
      createCarCandidate(430, 260 + 10 * time, { w: 6, h: 10, classIndex: VAN }),
      createCarCandidate(430, 258 + 10 * time, { w: 4, h: 4, classIndex: PERSON }),
      createCarCandidate(570, 325 - 8 * time, { w: 5, h: 5, classIndex: PERSON }),
      createCarCandidate(380 + 30 * time, 335, { w: 10, h: 6, classIndex: VAN }),
    ]);
    const { model } = video.analysis.trackingResult!;
    video.analysis.trackingResult!.model = {
      ...model,
      classes: model.classes.with(VAN, { ...model.classes[VAN]!, label: 'Bicycle' }),
    };
    const study = countStudy(video);
    expect(
      study.crosswalkUses.map(({ crosswalk, direction, isCyclist }) => [
        crosswalk.zone.name,
        crosswalk.directionNames[direction],
        isCyclist,
      ]),
    ).toEqual([
      ['East', 'anticlockwise', false],
      ['West', 'anticlockwise', true],
    ]);
    expect(listMovements(study)).toEqual(['West East']);
  });
});

describe('checks', () => {
  const driveSlowly = (time: number) => [createCarCandidate(350 + 25 * time, 315)];
  const createOccludedVideo = (seconds: number, offset = 0) =>
    createVideo('a', 14, (time) => (time > 3 && time < 3 + seconds ? [] : driveSlowly(time + offset)));

  test('a short occlusion is bridged automatically', () => {
    expect(listMovements(countStudy(createOccludedVideo(2.8)))).toEqual(['West East']);
  });

  test('a long occlusion leaves two unfinished tracks, and their join survives a new run', () => {
    const video = createOccludedVideo(5);
    const study = countStudy(video);
    const unfinished = listUnfinishedPassages(study);
    expect(unfinished.map(({ entry }) => entry !== undefined)).toEqual([true, false]);
    expect(listStudyWarnings(study)).toContainEqual(expect.stringContaining('1 entered and never left'));
    const later = findJoinCandidates(study, unfinished[0]!)[0]!.tracks[0]!;
    const successorId = createTrackReview(video.analysis.trackingResult!, later.trackIndex).id;
    const joined = correctTrack(correctTrack(video, later, {}), unfinished[0]!.journey.tracks[0]!, { successorId });
    const { trackingResult } = createOccludedVideo(5.3, 0.05).analysis;
    for (const analysis of [joined.analysis, { ...joined.analysis, trackingResult }]) {
      const updated = countStudy({ ...video, analysis });
      expect([listMovements(updated), listUnfinishedPassages(updated).length]).toEqual([['West East'], 0]);
    }
  });

  test('unfinished tracks can be assigned or ended', () => {
    const video = createOccludedVideo(5);
    const [first, second] = listUnfinishedPassages(countStudy(video)).map(({ journey }) => journey.tracks[0]!);
    const assigned = correctTrack(video, first!, { movement: { fromArmId: 'West', toArmId: 'South' } });
    const study = countStudy(correctTrack(assigned, second!, { movement: null }));
    expect([listMovements(study), listUnfinishedPassages(study).length]).toEqual([['West South'], 0]);
  });

  test('the sample visits each counted vehicle once, and keeps an error that was corrected afterwards', () => {
    let video = createVideo('a', 14, (time) => [0, 1, 2, 3, 4, 5].flatMap((index) => driveEast(time - index)));
    const visited: StudyTrack[] = [];
    for (let study = countStudy(video), passage; (passage = findNextSample(study)); study = countStudy(video)) {
      const isCorrect = visited.push(passage.journey.tracks[0]!) > 1;
      video = correctTrack(video, visited.at(-1)!, {
        sampleCheck: { isCorrect, outcome: getPassageOutcome(study, passage) },
      });
    }
    expect(visited.map(({ trackIndex }) => trackIndex).sort()).toEqual([0, 1, 2, 3, 4, 5]);
    expect(computeSampleResult(countStudy(correctTrack(video, visited[0]!, { label: null })))).toMatchObject({
      checkedCount: 6,
      errorCount: 1,
    });
    expect(computeSampleResult(countStudy(correctTrack(video, visited[1]!, { label: 'Van' })))).toMatchObject({
      checkedCount: 5,
      errorCount: 1,
    });
  });
});
