import * as z from 'zod';
import type { ErrorRecord } from '../core/errors.ts';

const positive = z.number().positive();
const size = z.object({ width: positive, height: positive });

/** Why a field is absent. See `createWarning`. */
const warning = z.custom<ErrorRecord>().optional();

/** WGS 84, in degrees. */
const location = z.object({ latitude: z.number().min(-90).max(90), longitude: z.number().min(-180).max(180) });

/** In degrees. Yaw is clockwise from north, a pitch of -90 is nadir, and a positive roll lowers the right side. */
const attitude = z.object({ yaw: z.number(), pitch: z.number(), roll: z.number() });

/** In pixels of the upright image. */
const lens = z.object({
  focalLength: positive,
  center: z.object({ x: z.number(), y: z.number() }),
  /** Brown's k1, k2 and k3. */
  distortion: z.tuple([z.number(), z.number(), z.number()]).optional(),
  /** The relative error of `focalLength`. */
  focalLengthError: positive,
  /** The error of `center`. */
  centerError: z.number().nonnegative(),
  /** For an edited image, which may be a crop and not a resize: the smallest fraction of the frame's width it shows. */
  minCropScale: positive.optional(),
  /** The pixels were rotated by an unknown multiple of 90°, so `attitude.roll` is an assumption. */
  isRotationUnknown: z.boolean().optional(),
});

/** An image that is not one pinhole view. */
const layout = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('split-screen') }),
  /** `origin` is the pixel on the horizon in the direction of `attitude.yaw`. */
  z.object({
    kind: z.literal('equirectangular'),
    origin: z.object({ x: z.number(), y: z.number() }),
    pixelsPerDegree: positive,
  }),
]);

/** A photo's metadata. A field whose tags are missing or out of range is absent. */
const camera = z.object({
  kind: z.literal('camera'),
  size,
  /** Local time with no time zone: "2016-06-23T16:33:34". */
  capturedAt: z.iso.datetime({ local: true }).optional(),
  location: location.optional(),
  /** The horizontal error in meters that the receiver reports. */
  locationError: positive.optional(),
  height: z.object({ meters: z.number(), reference: z.enum(['take-off', 'ground']) }).optional(),
  attitude: attitude.optional(),
  /** The difference in degrees between the gimbal's and the aircraft's yaw, if it is too large to be lag. */
  yawDiscrepancy: positive.optional(),
  lens: lens.optional(),
  layout: layout.optional(),
  warning,
});

const crs = z.object({
  /** "EPSG:32613" if it is exactly that system. */
  name: z.string(),
  /** A PROJ string. */
  definition: z.string(),
  /** Converts the file's coordinates to the meters or degrees that `definition` takes. */
  unitScale: positive,
  /** The error in meters of the datum transformation to WGS 84. */
  datumError: z.number().nonnegative(),
});

const mosaic = z.object({
  kind: z.literal('mosaic'),
  size,
  /** GDAL's geotransform, from pixel corners: x0, x per column, x per row, y0, y per column, y per row. */
  transform: z.tuple([z.number(), z.number(), z.number(), z.number(), z.number(), z.number()]).optional(),
  crs: crs.optional(),
  metersPerPixel: positive.optional(),
  warning,
});

export const georeferenceSchema = z.discriminatedUnion('kind', [camera, mosaic]);

export type GeoLocation = z.infer<typeof location>;
export type Attitude = z.infer<typeof attitude>;
export type CameraIntrinsics = z.infer<typeof lens>;
export type Crs = z.infer<typeof crs>;
export type CameraGeoreference = z.infer<typeof camera>;
export type MosaicGeoreference = z.infer<typeof mosaic>;
export type AffineTransform = NonNullable<MosaicGeoreference['transform']>;

/** The relation between an image's pixels and the ground, as plain JSON. */
export type Georeference = CameraGeoreference | MosaicGeoreference;

/** The text of the files that georeference an image from beside it. */
export interface Sidecars {
  worldFile?: string;
  wkt?: string;
}
