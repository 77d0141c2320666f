import * as z from 'zod';
import { createObjectCodec, defineCodec } from '../../core/codec.ts';
import { UNKNOWN_ERROR_CODE, type ErrorRecord } from '../../core/errors.ts';
import { convertClassOverrides, type ReviewedTrackingResult } from '../../counting/track-reviews.ts';
import type { VideoAnalysis } from '../../counting/video-analysis.ts';
import type { OverlapsByPairKey } from '../../geolocation/overlaps.ts';
import {
  WORKFLOWS,
  type DetectionRun,
  type ObjectLinks,
  type PhotoItem,
  type Review,
  type Survey,
  type Video,
} from '../../survey/survey.ts';
import type { FileLink } from '../originals.ts';
import { overlayMaskCodec, trafficSettingsCodec, videoStudyShape, zoneRoleShape } from './version-2-traffic.ts';

// The records of version 2 of the database and the survey file. This file shares no schema or constant with the
// in-memory types, so after a rename only a map of names changes. It also validates the records of version 1, so a new
// field is optional, has a default, or is set by an upgrade in version-1.ts.

const id = z.string().regex(/^[\w:-]+$/);
const positive = z.number().positive();
const point = z.object({ x: z.number(), y: z.number() });
const size = z.object({ width: positive, height: positive });
const box = z.object({ cx: z.number(), cy: z.number(), w: positive, h: positive });
const latitude = z.number().min(-90).max(90);
const longitude = z.number().min(-180).max(180);

/** `z.instanceof` would demand an array that is backed by an `ArrayBuffer`, which the in-memory types do not. */
function createArraySchema<Array>(type: new (length: number) => unknown): z.ZodCustom<Array, Array> {
  return z.custom<Array>((value) => value instanceof type);
}
const uint8s = createArraySchema<Uint8Array>(Uint8Array);
const uint32s = createArraySchema<Uint32Array>(Uint32Array);
const float32s = createArraySchema<Float32Array>(Float32Array);
const float64s = createArraySchema<Float64Array>(Float64Array);
const finiteFloat32s = z.custom<Float32Array>((value) => value instanceof Float32Array && value.every(Number.isFinite));

const errorShape = {
  error: z.string().optional(),
  /** Absent in what release 0.1.0 stored, and ignored by it. */
  errorDetails: z
    .object({
      code: z.string(),
      params: z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.array(z.string())])),
    })
    .optional(),
};
type StoredError = z.output<z.ZodObject<typeof errorShape>>;
type WithErrorRecord<Value> = {
  [Key in keyof Value as Exclude<Key, 'errorDetails'>]: Key extends 'error' ? ErrorRecord : Value[Key];
};

/** Joins the two fields of `errorShape` into one `ErrorRecord`. */
function addErrorCodec<Value extends object, Stored>(
  codec: z.ZodType<Value & StoredError, Stored>,
): z.ZodType<WithErrorRecord<Value>, Stored> {
  return z.codec(codec, z.custom<WithErrorRecord<Value>>(), {
    decode({ error: message, errorDetails, ...rest }) {
      const error = message !== undefined && { code: UNKNOWN_ERROR_CODE, params: {}, ...errorDetails, message };
      return { ...rest, ...(error && { error }) } as WithErrorRecord<Value>;
    },
    encode(value) {
      const { error, ...rest } = value as { error?: ErrorRecord };
      const errorDetails =
        error && error.code !== UNKNOWN_ERROR_CODE ? { code: error.code, params: error.params } : undefined;
      return { ...rest, error: error?.message, errorDetails } as Value & StoredError;
    },
  });
}

const objectClass = z.object({ name: z.string(), label: z.string(), group: z.string() });
const model = z.object({
  id: z.string(),
  name: z.string(),
  groups: z.array(
    createObjectCodec(
      { name: z.string(), label: z.string(), confidence: z.number() },
      { confidence: 'confidenceThreshold' },
    ),
  ),
  classes: z.array(objectClass),
});
const filter = createObjectCodec(
  { confidence: z.record(z.string(), z.number()), hiddenLabels: z.array(z.string()) },
  { confidence: 'confidenceThresholds' },
);

const launchElevation = z.number().min(-500).max(9000);
const elevationGrid = z.object({
  origin: z.object({ latitude, longitude }),
  step: z.object({ x: z.number().min(1e-8), y: z.number().min(1e-8) }),
  columnCount: z.int().positive(),
  minElevation: z.number().min(-500).max(9000),
  samples: z.base64(),
});
const corrections = z.object({
  height: z.number().min(-5000).max(5000),
  heading: z.number().min(-360).max(360),
  relief: z.number().min(0).max(5000),
  terrain: z
    .object({
      name: z.string(),
      grid: elevationGrid,
      launchElevation: launchElevation.optional(),
      launchElevationsByFingerprint: z.record(z.string(), launchElevation).optional(),
    })
    .optional(),
});
const ring = z.array(z.tuple([longitude, latitude])).min(4);
const area = z.object({ id: z.string(), name: z.string(), polygons: z.array(z.array(ring).min(1)).min(1) });

const colorSearch = z.object({ colors: z.array(z.string().regex(/^#[0-9a-f]{6}$/)), includesUnusual: z.boolean() });
const hotSpotSearch = z.object({ polarity: z.enum(['either', 'light', 'dark']) });

export const surveyCodec = defineCodec<Survey>()(
  createObjectCodec(
    {
      id,
      name: z.string(),
      createdAt: z.number(),
      openedAt: z.number(),
      workflow: z.enum(WORKFLOWS).optional(),
      isSample: z.boolean().optional(),
      paused: z.boolean(),
      reviewerName: z.string().optional(),
      minItemOrder: z.int().optional(),
      colorSearch: colorSearch.optional(),
      hotSpotSearch: hotSpotSearch.optional(),
      trafficSettings: trafficSettingsCodec.optional(),
      filter,
      geo: z.object({ corrections, areas: z.array(area) }).optional(),
    },
    { paused: 'isPaused', geo: 'mapSettings' },
  ),
);

const bands = z.tuple([z.int().nonnegative(), z.int().nonnegative(), z.int().nonnegative()]);
const itemShape = { id, order: z.int(), path: z.string().min(1), bytes: z.int(), fingerprint: z.string() };

export const itemCodec = defineCodec<PhotoItem | Video>()(
  addErrorCodec(
    z.discriminatedUnion('kind', [
      createObjectCodec(
        {
          ...itemShape,
          kind: z.literal('video'),
          addsPeople: z.boolean().optional(),
          finds: z.object({ key: z.string(), status: z.enum(['complete', 'partial', 'excluded']) }).optional(),
        },
        { bytes: 'sizeBytes' },
      ),
      createObjectCodec(
        {
          ...itemShape,
          kind: z.literal('photo'),
          state: z.enum(['waiting', 'done', 'failed', 'cancelled']),
          ...errorShape,
          unfinishedRuns: z.int(),
          frame: z.object({ videoFingerprint: z.string().optional(), time: z.number().optional() }).optional(),
          sidecars: z.object({ worldFile: z.string().optional(), wkt: z.string().optional() }).optional(),
          bands: bands.optional(),
        },
        { bytes: 'sizeBytes', unfinishedRuns: 'interruptedRunCount' },
      ),
    ]),
  ),
);

const lens = createObjectCodec(
  {
    focal: positive,
    centre: point,
    distortion: z.tuple([z.number(), z.number(), z.number()]).optional(),
    focalError: positive,
    centreError: z.number().nonnegative(),
    minCropScale: positive.optional(),
    isRotationUnknown: z.boolean().optional(),
  },
  { focal: 'focalLength', centre: 'center', focalError: 'focalLengthError', centreError: 'centerError' },
);

const errorRecord = errorShape.errorDetails.unwrap().extend({ message: z.string() });
/** Version 1 stored only the message. */
const warning = z.codec(z.union([z.string(), errorRecord]), errorRecord, {
  decode: (stored) => (typeof stored === 'string' ? { code: UNKNOWN_ERROR_CODE, params: {}, message: stored } : stored),
  encode: (record) => (record.code === UNKNOWN_ERROR_CODE ? record.message : record),
});

const imageLayout = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('split-screen') }),
  z.object({ kind: z.literal('equirectangular'), origin: point, pixelsPerDegree: positive }),
]);

const cameraGeoreference = createObjectCodec(
  {
    kind: z.literal('camera'),
    size,
    takenAt: z.iso.datetime({ local: true }).optional(),
    location: z.object({ latitude, longitude }).optional(),
    locationError: positive.optional(),
    height: createObjectCodec(
      { metres: z.number(), above: z.enum(['take-off', 'ground']) },
      { metres: 'meters', above: 'reference' },
    ).optional(),
    attitude: z.object({ yaw: z.number(), pitch: z.number(), roll: z.number() }).optional(),
    yawConflict: positive.optional(),
    lens: lens.optional(),
    layout: imageLayout.optional(),
    problem: warning.optional(),
  },
  { problem: 'warning', takenAt: 'capturedAt', yawConflict: 'yawDiscrepancy' },
);

const crs = createObjectCodec(
  { name: z.string(), definition: z.string(), unit: positive, datumError: z.number().nonnegative() },
  { unit: 'unitScale' },
);

const mosaicGeoreference = createObjectCodec(
  {
    kind: z.literal('mosaic'),
    size,
    transform: z.tuple([z.number(), z.number(), z.number(), z.number(), z.number(), z.number()]).optional(),
    crs: crs.optional(),
    metresPerPixel: positive.optional(),
    problem: warning.optional(),
  },
  { problem: 'warning', metresPerPixel: 'metersPerPixel' },
);

const settings = createObjectCodec(
  {
    detail: z.enum(['quick', 'standard', 'thorough']),
    nms: z.enum(['gcd', 'iou']),
    minScore: z.number(),
    longSide: z.number().optional(),
    tile: z.number().optional(),
    nmsThreshold: z.number().optional(),
    heightCorrection: z.number().optional(),
    rowPerClass: z.boolean().optional(),
    colorSearch: colorSearch.optional(),
    hotSpotSearch: hotSpotSearch.optional(),
    bands: bands.optional(),
  },
  { nms: 'nmsMetric', tile: 'tileSize', rowPerClass: 'emitsAllClasses' },
);

const EMBEDDING_SIZE = 32;
const detections = z.object({
  boxes: finiteFloat32s,
  scores: finiteFloat32s,
  classes: uint8s,
  runnerUpClasses: uint8s,
  runnerUpScores: finiteFloat32s,
  plausibilities: finiteFloat32s.optional(),
  corners: finiteFloat32s.optional(),
  embeddings: createArraySchema<Int8Array>(Int8Array).optional(),
});

const lineage = z.object({
  observationIds: z.array(id),
  numberOffset: z.int().nonnegative(),
  duplicateOf: z.record(id, id),
  undetected: z.array(z.object({ id, box, group: z.string() })),
});

export const runCodec = defineCodec<DetectionRun>()(
  createObjectCodec(
    {
      id,
      finishedAt: z.number(),
      model,
      settings,
      size,
      detections,
      georeference: z.discriminatedUnion('kind', [cameraGeoreference, mosaicGeoreference]).optional(),
      lineage: lineage.optional(),
      thermal: z.object({ peakTemperatures: float32s.optional() }).optional(),
      imageDefect: z.enum(['dark', 'overexposed', 'blank']).optional(),
      unresolvedLabels: z.array(z.string()).optional(),
      namesByFirstPhoto: z.literal(true).optional(),
      blank: createObjectCodec({ columns: z.int().positive(), cells: uint8s }, { columns: 'columnCount' }).optional(),
    },
    { blank: 'noDataMask' },
  ),
).refine(({ model, detections: { boxes, corners, embeddings, ...columns } }) => {
  const isClass = (index: number): boolean => index < model.classes.length;
  const haveEqualLengths =
    Object.values(columns).every((column) => !column || column.length * 4 === boxes.length) &&
    (!corners || corners.length === 2 * boxes.length) &&
    (!embeddings || embeddings.length === EMBEDDING_SIZE * columns.scores.length);
  return haveEqualLengths && columns.classes.every(isClass) && columns.runnerUpClasses.every(isClass);
}, 'its detections do not fit together');

const verdict = z.enum(['confirmed', 'maybe', 'unreviewed', 'rejected']);
const editShape = {
  replicaId: z.string(),
  author: z.string(),
  timestamp: z.number().nonnegative(),
  supersedes: z.record(z.string(), z.number()),
  isDeleted: z.boolean().optional(),
};
const reviewEdit = z.discriminatedUnion('field', [
  z.object({ field: z.literal('reviewStatus'), value: verdict, ...editShape }),
  z.object({ field: z.literal('note'), value: z.string(), ...editShape }),
  z.object({ field: z.literal('box'), value: box, ...editShape }),
  z.object({ field: z.literal('objectClass'), value: objectClass, ...editShape }),
  z.object({ field: z.literal('isSplit'), value: z.boolean(), ...editShape }),
]);

const objectLink = z.object({
  identities: z.array(z.object({ id, name: z.string(), createdAt: z.number() })).min(1),
  inheritedStatus: verdict.optional(),
});

export const objectLinksCodec = defineCodec<ObjectLinks>()(z.record(id, objectLink));

export const reviewCodec = defineCodec<Review>()(
  createObjectCodec(
    {
      id,
      verdict,
      note: z.string(),
      box,
      objectClass,
      found: z.object({ box, objectClass, score: z.number() }).optional(),
      edits: z.array(reviewEdit).optional(),
    },
    { verdict: 'reviewStatus', found: 'originalDetection' },
  ),
);

function isConsistent({ frameTimes, poses, tracks, model, classOverrides = {} }: ReviewedTrackingResult): boolean {
  const { pointOffsets: starts, classes, confidences, frameIndices: frames, boxes } = tracks;
  return (
    frameTimes.length > 0 &&
    poses.length === 9 * frameTimes.length &&
    [starts.length - 1, confidences.length].every((length) => length === classes.length) &&
    [starts.at(-1), boxes.length / 4].every((length) => length === frames.length) &&
    classes.every((_, track) => starts[track + 1]! - starts[track]! >= 2) &&
    frames.every((frame) => frame < frameTimes.length) &&
    [...classes, ...Object.values(classOverrides)].every((index) => index === null || index in model.classes) &&
    model.classes.every(({ group }) => model.groups.some(({ name }) => name === group))
  );
}

const timeRange = z.object({ start: z.number(), end: z.number() });
const sizedClass = createObjectCodec(
  { ...objectClass.shape, metres: z.tuple([positive, positive]).optional() },
  { metres: 'sizeRangeMeters' },
);

const trackingResult = defineCodec<ReviewedTrackingResult>()(
  createObjectCodec(
    {
      size,
      model: model.extend({ classes: z.array(sizedClass) }),
      plan: createObjectCodec(
        {
          search: timeRange,
          follow: timeRange,
          rate: positive,
          longSide: positive,
          searchesWholeFrames: z.boolean().optional(),
        },
        { search: 'detectionRange', follow: 'registrationRange', rate: 'frameRate' },
      ),
      complete: z.boolean(),
      times: float64s,
      poses: float64s,
      lostTimes: z.array(z.number()),
      checkpoint: z.string().optional(),
      tracks: createObjectCodec(
        {
          starts: uint32s,
          classes: uint8s,
          confidences: float32s,
          frames: uint32s,
          boxes: float32s,
          bestFrameIndices: uint32s.optional(),
        },
        { starts: 'pointOffsets', frames: 'frameIndices' },
      ),
      // Only version 1 wrote this.
      corrections: z.record(z.string(), z.int().nullable()).optional(),
    },
    {
      complete: 'isComplete',
      times: 'frameTimes',
      lostTimes: 'registrationFailureTimes',
      corrections: 'classOverrides',
    },
  ),
).refine(isConsistent);

const zone = createObjectCodec(
  {
    id: z.string(),
    kind: z.enum(['gate', 'zone']),
    name: z.string(),
    time: z.number(),
    points: z.array(point).min(2),
    bearing: point.optional(),
    ...zoneRoleShape,
  },
  { time: 'frameTime', bearing: 'referenceDirection' },
);

interface UnconvertedAnalysis extends VideoAnalysis {
  trackingResult?: ReviewedTrackingResult;
  previousResult?: ReviewedTrackingResult;
}

/** Moves version 1's corrections out of the tracking results. This needs their tracks, so it follows validation. */
function convertCorrections(analysis: UnconvertedAnalysis): VideoAnalysis {
  const converted = { ...analysis };
  for (const key of ['previousResult', 'trackingResult'] as const) {
    const result = analysis[key];
    if (!result?.classOverrides) continue;
    converted.trackReviews = [...converted.trackReviews, ...convertClassOverrides(result)];
    converted[key] = { ...result };
    delete converted[key].classOverrides;
  }
  return converted;
}

const unconvertedAnalysis = defineCodec<UnconvertedAnalysis>()(
  addErrorCodec(
    createObjectCodec(
      {
        info: createObjectCodec(
          {
            size,
            duration: positive,
            frameRate: positive,
            statedDuration: positive.optional(),
            isTruncated: z.boolean().optional(),
          },
          { statedDuration: 'declaredDuration' },
        ).optional(),
        shapes: z.array(zone),
        masks: z.array(overlayMaskCodec).optional(),
        ...videoStudyShape,
        filter,
        recording: trackingResult.optional(),
        earlier: trackingResult.optional(),
        ...errorShape,
      },
      { info: 'videoInfo', shapes: 'zones', recording: 'trackingResult', earlier: 'previousResult' },
    ),
  ),
);

export const videoAnalysisCodec = z.codec(unconvertedAnalysis, z.custom<VideoAnalysis>(), {
  decode: convertCorrections,
  encode: (analysis) => analysis,
});

const pointPair = z.tuple([point, point]);

export const photoAnalysisCodec = defineCodec<{ overlaps: OverlapsByPairKey }>()(
  z.object({ overlaps: z.record(z.string(), z.tuple([pointPair, pointPair]).nullable()) }),
);

export const fileLinkCodec = defineCodec<FileLink>()(
  createObjectCodec({ root: z.custom<FileLink['root']>(), within: z.array(z.string()) }, { within: 'pathSegments' }),
);
