import { expect, test } from 'vitest';
import { countCrossings } from '../../src/counting/counts.ts';
import { generateMotLines } from '../../src/export/traffic/mot.ts';
import { formatCountsCsv, formatCrossingsCsv, formatTurningMovementsCsv } from '../../src/export/traffic/tables.ts';
import { DEFAULT_FILTER } from '../../src/survey/survey.ts';
import { createCarCandidate, createZoneFixture, simulateTracking, VAN } from '../support/tracking.ts';

const trackingResult = simulateTracking(4, (time) => [
  createCarCandidate(400 + 40 * time, 300),
  createCarCandidate(700, 100, { classIndex: VAN }),
]);
const zones = [
  createZoneFixture('+North, "A"', 500, 200, 500, 400),
  { ...createZoneFixture('Late', 0, 0, 9, 9), frameTime: 99 },
];
const video = { path: 'a.mp4', zones, trafficCounts: countCrossings(trackingResult, zones, DEFAULT_FILTER) };
const splitLines = (csv: string) => csv.trim().split('\r\n');

test('formatCountsCsv writes a row per bin, and empty cells for an uncounted zone', () => {
  expect(splitLines(formatCountsCsv([video], 2))).toEqual([
    'video,name,kind,direction,from_s,to_s,total,Car,note',
    `a.mp4,"'+North, ""A""",gate,left,0,2,0,0,`,
    `a.mp4,"'+North, ""A""",gate,left,2,4,0,0,`,
    `a.mp4,"'+North, ""A""",gate,right,0,2,0,0,`,
    `a.mp4,"'+North, ""A""",gate,right,2,4,1,1,`,
    'a.mp4,Late,gate,,,,,,not counted: drawn outside the tracked time',
  ]);
});

test('formatTurningMovementsCsv adds a note for a zone that is out of view or uncounted', () => {
  const gates = [createZoneFixture('In', 450, 200, 450, 400), createZoneFixture('Out', 520, 200, 520, 9000), zones[1]];
  expect(
    splitLines(
      formatTurningMovementsCsv(
        [{ ...video, zones: gates, trafficCounts: countCrossings(trackingResult, gates, DEFAULT_FILTER) }],
        5,
      ),
    ),
  ).toEqual([
    'video,from_gate,to_gate,from_s,to_s,total,Car,note',
    'a.mp4,In,In,0,4,0,0,',
    'a.mp4,In,Out,0,4,1,1,Out: partly out of view for 100% of the time',
    'a.mp4,Out,In,0,4,0,0,Out: partly out of view for 100% of the time',
    'a.mp4,Out,Out,0,4,0,0,Out: partly out of view for 100% of the time',
    'a.mp4,Late,,,,,,not counted: drawn outside the tracked time',
  ]);
});

test('formatCountsCsv adds a note for a registration failure', () => {
  const trafficCountsWithFailure = countCrossings(
    { ...trackingResult, registrationFailureTimes: [1.5, 1.6] },
    zones,
    DEFAULT_FILTER,
  );
  expect(splitLines(formatCountsCsv([{ ...video, trafficCounts: trafficCountsWithFailure }], 2))[1]).toMatch(
    /,0,0,the ground was not recognised at 1.5 s$/,
  );
});

test('a multi-video table has the union of the classes, and a note for each incomplete video', () => {
  const gates = [createZoneFixture('A', 500, 200, 500, 400)];
  const vans = {
    ...simulateTracking(4, (time) => [createCarCandidate(400 + 40 * time, 300, { classIndex: VAN })]),
    isComplete: false,
  };
  const videos = [
    { path: 'a.mp4', zones: gates, trafficCounts: countCrossings(trackingResult, gates, DEFAULT_FILTER) },
    { path: 'b.mp4', zones: gates, trafficCounts: countCrossings(vans, gates, DEFAULT_FILTER) },
    { path: 'c.mp4', zones: gates },
    { path: 'd.mp4', zones: [], trafficCounts: countCrossings(trackingResult, [], DEFAULT_FILTER) },
  ];
  expect(splitLines(formatCountsCsv(videos, 5))).toEqual([
    'video,name,kind,direction,from_s,to_s,total,Car,Van,note',
    'a.mp4,A,gate,left,0,4,0,0,0,',
    'a.mp4,A,gate,right,0,4,1,1,0,',
    'b.mp4,A,gate,left,0,4,0,0,0,tracking is unfinished',
    'b.mp4,A,gate,right,0,4,1,0,1,tracking is unfinished',
    'c.mp4,A,gate,,,,,,,not counted: the video is not tracked',
    'd.mp4,,,,,,,,,not counted: it has no gates',
  ]);
  expect(splitLines(formatTurningMovementsCsv(videos, 5)).slice(-2)).toEqual([
    'c.mp4,A,,,,,,,not counted: the video is not tracked',
    'd.mp4,,,,,,,,not counted: it has no gates',
  ]);
});

test('formatCrossingsCsv writes the time, track ID and class', () => {
  expect(splitLines(formatCrossingsCsv(video.path, video.trafficCounts))[1]).toMatch(
    /,gate,right,2\.5,0:00:02,1,Car,[01]/,
  );
});

test('generateMotLines uses source frame numbers, and interpolates a stationary track in every frame', () => {
  const lines = [...generateMotLines(video.trafficCounts, 30)].join('').trim().split('\n');
  expect(lines).toHaveLength(2 * 41);
  expect(lines[3]).toBe('4,2,691,96,20,10,0.8,3,-1,-1');
});
