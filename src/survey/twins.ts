import { computeDistance, getBoxCenter, getRectCenter, sizeToRect, type Box, type Point } from '../core/geometry.ts';
import { getFileName } from '../core/paths.ts';
import {
  addVectors,
  computeCrossProduct,
  createRotation,
  divideComplex,
  multiplyComplex,
  scaleVector,
  subtractVectors,
} from '../core/vector.ts';
import { computeOffsetMeters } from '../geo/ellipsoid.ts';
import type { CameraGeoreference } from '../geo/georeference.ts';
import { createGroundProjector, MIN_HEIGHT_METERS } from '../geo/ground-projection.ts';
import type { Photo } from './survey.ts';

// A drone with several lenses saves a photo from each at one press of the shutter. A thermal one and a visible one of
// the same press are twins.

/** A prefix, an optional timestamp, a sequence number, the lens, and a waypoint name or a copy number. */
const NAME_PATTERN = /^(?<prefix>.*?)(?:(?<timestamp>\d{14})_)?(?<number>\d+)_(?<lens>[TWZV])(?:[_ ].*)?\.[^.]+$/i;
const MAX_DELAY_MILLISECONDS = 2000;
/** A box this near the center of a zoom photo, as a fraction of its size, is in it despite the error of the tags. */
const MAX_ZOOM_OFFSET = 0.4;
const NEWTON_STEP_COUNT = 6;

interface Exposure {
  photo: Photo;
  directory: string;
  prefix: string;
  number: number;
  isThermal: boolean;
  /** NaN if unknown. */
  timestamp: number;
}

export interface TwinMatch {
  photo: Photo;
  isThermal: boolean;
  /** The same ground in the twin's pixels. It may lie outside the twin. */
  box: Box;
  /** False if either photo lacks the tags that give its field of view. */
  isCalibrated: boolean;
}

function getCamera({ run }: Photo): CameraGeoreference | undefined {
  return run?.georeference?.kind === 'camera' ? run.georeference : undefined;
}

const exposureCache = new WeakMap<Photo, Exposure | undefined>();

function parseExposure(photo: Photo): Exposure | undefined {
  if (exposureCache.has(photo)) return exposureCache.get(photo);
  const name = getFileName(photo.path);
  const groups = NAME_PATTERN.exec(name)?.groups;
  const time =
    groups?.timestamp?.replace(/(....)(..)(..)(..)(..)(..)/, '$1-$2-$3T$4:$5:$6') ?? getCamera(photo)?.capturedAt;
  const exposure = groups && {
    photo,
    directory: photo.path.slice(0, -name.length),
    prefix: groups.prefix!.toUpperCase(),
    number: Number(groups.number),
    isThermal: groups.lens!.toUpperCase() === 'T',
    timestamp: Date.parse(`${time}Z`),
  };
  exposureCache.set(photo, exposure);
  return exposure;
}

/** Returns 0 for the surest twin, more for a less sure one, and Infinity if `a` and `b` are no twins. */
function computeMismatch(a: Exposure, b: Exposure): number {
  const [delay, numberGap] = [Math.abs(a.timestamp - b.timestamp), Math.abs(a.number - b.number)];
  const isOtherDirectory = a.directory !== b.directory;
  if (a.isThermal === b.isThermal || a.prefix !== b.prefix || delay > MAX_DELAY_MILLISECONDS) return Infinity;
  // Numbers restart with each flight, so without times only one directory's names can be compared.
  if (Number.isNaN(delay)) return numberGap === 0 && !isOtherDirectory ? 0 : Infinity;
  if (numberGap === 0) return Number(isOtherDirectory);
  // Some cameras number a press's photos consecutively. An interval shot is at least 2 s later.
  return numberGap === 1 && delay < MAX_DELAY_MILLISECONDS ? 2 + Number(isOtherDirectory) : Infinity;
}

/** Corrects `guess` for the drone's motion between the exposures. Returns undefined unless both have full tags. */
function transferByGround(
  point: Point,
  source: CameraGeoreference,
  target: CameraGeoreference,
  guess: Point,
): Point | undefined {
  const height = source.height?.meters ?? 0;
  if (!source.attitude || !target.attitude || !source.location || !target.location || height < MIN_HEIGHT_METERS)
    return;
  const groundPoint = createGroundProjector(source.lens!, source.attitude)(point);
  if (!groundPoint) return;
  const offsetMeters = subtractVectors(
    multiplyComplex(createRotation(source.attitude.yaw, height), groundPoint),
    computeOffsetMeters(source.location, target.location),
  );
  const expected = divideComplex(offsetMeters, createRotation(target.attitude.yaw, height));
  const projectToGround = createGroundProjector(target.lens!, target.attitude);
  let pixel = guess;
  for (let step = 0; step < NEWTON_STEP_COUNT; step++) {
    const [origin, right, below] = [pixel, { ...pixel, x: pixel.x + 1 }, { ...pixel, y: pixel.y + 1 }].map(
      projectToGround,
    );
    if (!origin || !right || !below) return;
    const [across, down, error] = [right, below, expected].map((each) => subtractVectors(each, origin)) as [
      Point,
      Point,
      Point,
    ];
    const update = { x: computeCrossProduct(error, down), y: computeCrossProduct(across, error) };
    pixel = addVectors(pixel, scaleVector(update, 1 / computeCrossProduct(across, down)));
  }
  return pixel;
}

function transferBox(box: Box, source: Photo, target: Photo): Pick<TwinMatch, 'box' | 'isCalibrated'> {
  const [sourceCamera, targetCamera] = [getCamera(source), getCamera(target)];
  const isCalibrated = sourceCamera?.lens !== undefined && targetCamera?.lens !== undefined;
  const getLens = ({ run }: Photo, camera?: CameraGeoreference): { center: Point; focalLength: number } => {
    const center = getRectCenter(sizeToRect(run!.size));
    return isCalibrated ? camera!.lens! : { center, focalLength: computeDistance(center, { x: 0, y: 0 }) };
  };
  const [sourceLens, targetLens] = [getLens(source, sourceCamera), getLens(target, targetCamera)];
  const scale = targetLens.focalLength / sourceLens.focalLength;
  const point = getBoxCenter(box);
  const coaxial = addVectors(targetLens.center, scaleVector(subtractVectors(point, sourceLens.center), scale));
  const { x, y } = (isCalibrated && transferByGround(point, sourceCamera, targetCamera, coaxial)) || coaxial;
  return { box: { cx: x, cy: y, w: box.w * scale, h: box.h * scale }, isCalibrated };
}

/** Returns how far the box's center is from the twin's, as a fraction of its size. Above 0.5 it is outside. */
export function computeCenterOffset({ photo, box }: TwinMatch): number {
  const { width, height } = photo.run!.size;
  return Math.max(Math.abs(box.cx / width - 0.5), Math.abs(box.cy / height - 0.5));
}

/** Returns the searched twin of `photo` that shows `box` largest, or else the one that comes nearest to showing it. */
export function findTwin(photos: readonly Photo[], photo: Photo, box: Box): TwinMatch | undefined {
  const exposure = photo.run && parseExposure(photo);
  if (!exposure) return;
  const candidates = photos.flatMap((each) => {
    const other = each.run && parseExposure(each);
    const mismatch = other ? computeMismatch(exposure, other) : Infinity;
    return mismatch < Infinity ? { photo: each, mismatch } : [];
  });
  const minMismatch = Math.min(...candidates.map(({ mismatch }) => mismatch));
  const getOffset = (match: TwinMatch): number => Math.max(MAX_ZOOM_OFFSET, computeCenterOffset(match));
  const isZoom = ({ photo: { path } }: TwinMatch): number =>
    Number(NAME_PATTERN.exec(getFileName(path))!.groups!.lens!.toUpperCase() === 'Z');
  return candidates
    .filter(({ mismatch }) => mismatch === minMismatch)
    .map((twin) => ({ photo: twin.photo, isThermal: !exposure.isThermal, ...transferBox(box, photo, twin.photo) }))
    .sort((a, b) => {
      // Without lens tags, only a wide photo is sure to include the ground.
      if (!a.isCalibrated || !b.isCalibrated)
        return Number(b.isCalibrated) - Number(a.isCalibrated) || isZoom(a) - isZoom(b);
      return getOffset(a) - getOffset(b) || b.box.w - a.box.w;
    })[0];
}
