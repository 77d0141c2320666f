import * as z from 'zod';
import { defineCodec } from '../../core/codec.ts';
import type { TrackReview } from '../../counting/track-reviews.ts';
import type { TrafficSettings } from '../../survey/traffic-settings.ts';
import type { OverlayMask } from '../../tracking/overlay-masks.ts';

// The parts of version 2's records that belong to track reviews and traffic studies.

const positive = z.number().positive();
const number = z.number();
/** Years 1970 to 9999, which `formatClockTime` can format. */
const clockTime = z.number().min(0).max(253e9);

export const trackReviewCodec = defineCodec<TrackReview>()(
  z.object({
    id: z.string(),
    anchors: z
      .array(z.object({ time: number, box: z.object({ cx: number, cy: number, w: number, h: number }) }))
      .min(2),
    hasDuplicate: z.boolean().optional(),
    label: z.string().nullable().optional(),
    movement: z.object({ fromArmId: z.string(), toArmId: z.string() }).nullable().optional(),
    successorId: z.string().optional(),
    sampleCheck: z.object({ isCorrect: z.boolean(), outcome: z.string() }).optional(),
  }),
);

export const trafficSettingsCodec = defineCodec<TrafficSettings>()(
  z.object({
    drivingSide: z.enum(['left', 'right']).optional(),
    binMinutes: z.literal([5, 15, 60]),
    speedUnit: z.enum(['km/h', 'mph']),
    classes: z.array(
      z.object({ name: z.string(), carUnits: number.nonnegative(), isHeavy: z.boolean(), labels: z.array(z.string()) }),
    ),
  }),
);

export const overlayMaskCodec = defineCodec<OverlayMask>()(
  z.object({ id: z.string(), cx: number, cy: number, w: positive, h: positive }),
);

const telemetrySample = z.object({
  time: number,
  location: z.object({ latitude: number, longitude: number }).optional(),
  heightMeters: number.optional(),
  altitudeMeters: number.optional(),
  attitude: z.object({ yaw: number, pitch: number, roll: number }).optional(),
  focalLengthMillimeters: positive.optional(),
  digitalZoom: positive.optional(),
});

/** Fields of a zone. */
export const zoneRoleShape = {
  role: z.enum(['crossing', 'screenline', 'ruler']).optional(),
  lengthMeters: positive.optional(),
};

/** Fields of a video analysis. */
export const videoStudyShape = {
  trackReviews: z.array(trackReviewCodec).default([]),
  telemetry: z.object({ startClockTime: clockTime.optional(), samples: z.array(telemetrySample).min(1) }).optional(),
  taggedStartTime: clockTime.nullable().optional(),
  correctedStartTime: clockTime.optional(),
  alignments: z
    .array(
      z.object({
        referenceVideoId: z.string(),
        referenceTime: number,
        time: number,
        homography: z
          .tuple([number, number, number, number, number, number, number, number, number])
          .readonly()
          .nullable(),
      }),
    )
    .optional(),
};
