import { getLongSide, getRectCenter, sizeToRect, type Size } from '../../core/geometry.ts';
import {
  addVectors,
  createRotation,
  multiplyComplex,
  scaleVector,
  subtractVectors,
  wrapDegrees,
} from '../../core/vector.ts';
import type { Attitude, CameraGeoreference, CameraIntrinsics } from '../../geo/georeference.ts';
import { createWarning } from '../../geo/position-problems.ts';
import { getStandardTag, parseNumber, parseNumberInRange, parseTagBlock, type ImageTags } from './tags.ts';

const FULL_FRAME_DIAGONAL_MM = Math.hypot(36, 24);
/** By EXIF's FocalPlaneResolutionUnit. */
const MM_PER_UNIT: Record<number, number> = { 2: 25.4, 3: 10, 4: 1 };
/** The pixel pitch in millimeters of cameras whose tags lack the sensor size. */
const PIXEL_PITCHES: Record<string, number> = { XT: 0.017, XT2: 0.017 };
/** The 35 mm equivalent focal lengths of fixed-lens cameras, for a file that kept its XMP and lost its EXIF. */
const EQUIVALENT_FOCAL_LENGTHS: [model: RegExp, millimeters: number][] = [
  [/^FC(300[CSX]|330|350)$/, 20],
  [/^FC3411$/, 22],
  [/^(FC(6310[RS]?|3170|3582|3682|7203|7303|8482)|L2D-20c)$/, 24],
  [/^FC220$/, 26],
  [/^L1D-20c$/, 28],
];
/** Cameras whose gimbal rolls by 90° to take an upright portrait photo. */
const PORTRAIT_CAMERAS = /^FC(220|3582|3682|8482)$/;
const IMAGE_EDITORS =
  /adobe|photo|lightroom|windows|gimp|paint|view|acdsee|snapseed|picasa|pixelmator|darktable|therapee|magick|luminar/i;
/** The clockwise rotation in degrees that each EXIF orientation applies. The other orientations mirror the image. */
const ORIENTATION_DEGREES: Record<number, number> = { 1: 0, 6: 90, 3: 180, 8: 270 };

const CALIBRATED_ERROR = 0.02;
/** A 35 mm equivalent focal length is rounded, and excludes distortion. */
const NOMINAL_ERROR = 0.06;
const ZOOMED_ERROR = 0.12;
const MAX_PHOTO_ASPECT_RATIO = 1.95;
/** The `minCropScale` of an edited image whose original size is unknown. */
const DEFAULT_MIN_CROP_SCALE = 0.25;

/** Intrinsics in the pixels of the sensor's frame. */
interface Calibration extends Pick<CameraIntrinsics, 'focalLength' | 'center' | 'distortion' | 'focalLengthError'> {
  frame: Size;
}

type ImageGeometry = Pick<CameraGeoreference, 'lens' | 'attitude' | 'layout' | 'warning'>;

const getAspectRatio = ({ width, height }: Size): number => width / height;
const toLandscape = (size: Size): Size => ({ width: getLongSide(size), height: Math.min(size.width, size.height) });

/** Returns the intrinsics and the attitude of the upright image, whose size is `size`, or a warning. */
export function parseImageGeometry(tags: ImageTags, size: Size, attitude: Attitude | undefined): ImageGeometry {
  const { xmp } = tags;
  if (xmp.ProjectionType || Math.abs(getAspectRatio(size) - 2) < 0.002) return parsePanorama(tags, size, attitude);
  const landscape = toLandscape(size);
  if (getAspectRatio(landscape) > MAX_PHOTO_ASPECT_RATIO) return { warning: createWarning('panorama') };
  const rotation = parseRotation(tags, size, attitude?.roll ?? 0);
  if (!rotation) return { warning: createWarning('mirrored') };

  const [width, height] = ['PixelXDimension', 'PixelYDimension'].map((name) =>
    parseNumberInRange(getStandardTag(tags, name), 1, 1e5),
  );
  const tagged = width && height ? toLandscape({ width, height }) : landscape;
  const hasOtherShape = Math.abs(getAspectRatio(tagged) / getAspectRatio(landscape) - 1) > 0.02;
  if (hasOtherShape || hasCropTags(tags, landscape.width === tagged.width))
    return { warning: createWarning('cropped') };

  const upright = attitude && { attitude: { ...attitude, roll: wrapDegrees(attitude.roll - rotation.degrees) } };
  const calibration =
    parseDjiCalibration(tags) ?? parseSkydioCalibration(tags) ?? parseNominalCalibration(tags, tagged);
  if (!calibration) return { ...upright };

  const { frame, focalLength, center, distortion, focalLengthError } = calibration;
  const scale = landscape.width / frame.width;
  const zoom = parseNumberInRange(getStandardTag(tags, 'DigitalZoomRatio'), 1.01, 500) ?? 1;
  const centerOffset = multiplyComplex(
    scaleVector(subtractVectors(center, getRectCenter(sizeToRect(frame))), scale),
    createRotation(-rotation.degrees),
  );
  // The tags of a resized image are the same as those of a crop with the same aspect ratio.
  const editedScale = isEdited(tags) ? DEFAULT_MIN_CROP_SCALE : undefined;
  const lens = {
    focalLength: focalLength * scale * zoom,
    center: addVectors(getRectCenter(sizeToRect(size)), centerOffset),
    distortion,
    focalLengthError: zoom > 1 ? ZOOMED_ERROR : focalLengthError,
    // A camera crops its 16:9 format from the center of the sensor, but an editor may crop at any offset.
    centerError: xmp.History ? Math.abs(frame.height * scale - landscape.height) / 2 : 0,
    minCropScale: scale < 0.98 ? scale : editedScale,
    isRotationUnknown: rotation.isUnknown,
  };
  const isPlausible = lens.focalLength > 0.3 * landscape.width && lens.focalLength < 500 * landscape.width;
  return { ...upright, ...(isPlausible ? { lens } : { warning: createWarning('implausible-lens') }) };
}

function isEdited(tags: ImageTags): boolean {
  return tags.xmp.History !== undefined || IMAGE_EDITORS.test(`${tags.exif.Software} ${tags.xmp.CreatorTool}`);
}

/** Camera Raw also stores a crop in an unmodified original, which it marks with `AlreadyApplied` false. */
function hasCropTags({ xmp }: ImageTags, hasTaggedSize: boolean): boolean {
  return /^true$/i.test(String(xmp.HasCrop)) && !(hasTaggedSize && /^false$/i.test(String(xmp.AlreadyApplied)));
}

/** Returns the clockwise rotation from the sensor's frame to the upright image, or undefined if that is mirrored. */
function parseRotation(tags: ImageTags, size: Size, roll: number): { degrees: number; isUnknown?: true } | undefined {
  const degrees = ORIENTATION_DEGREES[parseNumberInRange(tags.exif.Orientation, 1, 8) ?? 1];
  if (degrees === undefined) return;
  const isPortrait = size.height > size.width;
  if (!isPortrait) return { degrees: degrees === 180 ? 180 : 0 };
  if (Math.abs(roll) > 45) return { degrees: 90 * Math.sign(roll) };
  const isNativePortrait = PORTRAIT_CAMERAS.test(String(getStandardTag(tags, 'Model')));
  if (isNativePortrait) return { degrees: 0, isUnknown: isEdited(tags) || undefined };
  return degrees % 180 === 90 ? { degrees } : { degrees: 90, isUnknown: true };
}

function parsePanorama({ xmp }: ImageTags, size: Size, attitude: Attitude | undefined): ImageGeometry {
  const warning = createWarning('panorama');
  if ((xmp.ProjectionType ?? 'equirectangular') !== 'equirectangular') return { warning };
  const scale = size.width / (parseNumberInRange(xmp.CroppedAreaImageWidthPixels, 1, 1e6) ?? size.width);
  const fullWidth = scale * (parseNumberInRange(xmp.FullPanoWidthPixels, 1, 1e6) ?? size.width / scale);
  const [left, top] = [xmp.CroppedAreaLeftPixels, xmp.CroppedAreaTopPixels].map(
    (tag) => scale * (parseNumber(tag) ?? 0),
  );
  const origin = { x: fullWidth / 2 - left!, y: fullWidth / 4 - top! };
  return {
    attitude: { yaw: parseNumberInRange(xmp.PoseHeadingDegrees, -360, 360) ?? attitude?.yaw ?? 0, pitch: 0, roll: 0 },
    layout: { kind: 'equirectangular', origin, pixelsPerDegree: fullWidth / 360 },
    warning,
  };
}

function createCenteredCalibration(tags: unknown[], focalLengthError: number): Calibration | undefined {
  const [focalLength, x, y] = tags.map((tag) => parseNumberInRange(tag, 100, 1e6));
  if (!focalLength || !x || !y) return;
  return { frame: { width: 2 * x, height: 2 * y }, focalLength, center: { x, y }, focalLengthError };
}

function parseDjiCalibration({ xmp }: ImageTags): Calibration | undefined {
  const pinhole = createCenteredCalibration(
    [xmp.CalibratedFocalLength, xmp.CalibratedOpticalCenterX, xmp.CalibratedOpticalCenterY],
    CALIBRATED_ERROR,
  );
  // "date;fx,fy,cx,cy,k1,k2,p1,p2,k3", which the camera has already applied if DewarpFlag is 1.
  const [fx, , cx, cy, k1, k2, , , k3] = String(xmp.DewarpData).split(';')[1]?.split(',').map(parseNumber) ?? [];
  const isComplete = cx !== undefined && cy !== undefined && k1 !== undefined && k2 !== undefined && k3 !== undefined;
  if (!pinhole || parseNumber(xmp.DewarpFlag) !== 0 || !fx || !isComplete) return pinhole;
  return {
    ...pinhole,
    focalLength: fx,
    center: addVectors(pinhole.center, { x: cx, y: cy }),
    distortion: [k1, k2, k3],
  };
}

/** Its distortion is not corrected, so it has the nominal error. */
function parseSkydioCalibration({ xmp }: ImageTags): Calibration | undefined {
  const center = parseTagBlock(xmp.CalibratedOpticalCenter);
  return createCenteredCalibration([parseTagBlock(xmp.CalibratedFocalLength).X, center.X, center.Y], NOMINAL_ERROR);
}

function parseNominalCalibration(tags: ImageTags, tagged: Size): Calibration | undefined {
  const getNumber = (name: string): number | undefined => parseNumber(getStandardTag(tags, name));
  const model = String(getStandardTag(tags, 'Model'));
  // A 16:9 image is cropped from a 4:3 sensor, and the 35 mm equivalent refers to the whole sensor.
  const frame = getAspectRatio(tagged) > 1.6 ? { width: tagged.width, height: tagged.width * 0.75 } : tagged;
  const equivalent =
    parseNumberInRange(getNumber('FocalLengthIn35mmFilm'), 1, 5000) ??
    EQUIVALENT_FOCAL_LENGTHS.find(([pattern]) => pattern.test(model))?.[1];
  const millimeters = parseNumberInRange(getNumber('FocalLength'), 0.5, 2000);
  const taggedPitch = MM_PER_UNIT[getNumber('FocalPlaneResolutionUnit') ?? 2]! / getNumber('FocalPlaneXResolution')!;
  const pixelPitch =
    parseNumberInRange(taggedPitch, 0.0005, 0.03) ?? (frame.width <= 640 ? PIXEL_PITCHES[model] : undefined);
  const focalLength = equivalent
    ? (equivalent * Math.hypot(frame.width, frame.height)) / FULL_FRAME_DIAGONAL_MM
    : millimeters && pixelPitch && millimeters / pixelPitch;
  if (!focalLength) return;
  return { frame, focalLength, center: getRectCenter(sizeToRect(frame)), focalLengthError: NOMINAL_ERROR };
}
