import type { GroundResolution } from '../core/raster.ts';
import type { Georeference } from './georeference.ts';
import {
  computeGroundResolution,
  createGroundProjector,
  getHeightAboveGround,
  MIN_HEIGHT_METERS,
} from './ground-projection.ts';

/** Returns meters per pixel. For a photo, it is proportional to the height tag, which is usually above take-off. */
export function createGroundResolution(georeference: Georeference, heightCorrection = 0): GroundResolution | undefined {
  if (georeference.kind === 'mosaic') {
    const { metersPerPixel } = georeference;
    return metersPerPixel ? () => metersPerPixel : undefined;
  }
  const { lens, attitude } = georeference;
  const height = getHeightAboveGround(georeference, heightCorrection);
  if (!lens || !attitude || !height || height < MIN_HEIGHT_METERS) return;
  const projectToGround = createGroundProjector(lens, attitude);
  return (pixel) => {
    const resolution = computeGroundResolution(projectToGround, pixel);
    return resolution && height * resolution;
  };
}
