import { decodeImage } from '#image-codec';
import { sizeToRect } from '../core/geometry.ts';
import { extractGroundFeatures, findOverlap, type GroundFeatures } from '../geolocation/overlap-matching.ts';
import type { Overlap } from '../geolocation/overlaps.ts';
import type { OrientedCamera } from '../geolocation/photo-pairs.ts';

export interface OverlapInput {
  fingerprint: string;
  preview: Blob;
  camera: OrientedCamera;
}

/** Enough for several flight lines. */
const MAX_CACHED_PHOTO_COUNT = 200;

/** Registers the previews of two photos. It caches their features, since each photo is in several pairs. */
export class OverlapMatcher {
  readonly #featuresByFingerprint = new Map<string, GroundFeatures>();

  async comparePhotos(a: OverlapInput, b: OverlapInput): Promise<Overlap | null> {
    return findOverlap(await this.#getFeatures(a), await this.#getFeatures(b));
  }

  async #getFeatures({ fingerprint, preview, camera }: OverlapInput): Promise<GroundFeatures> {
    const cached = this.#featuresByFingerprint.get(fingerprint);
    if (cached) return cached;
    const raster = await decodeImage(preview);
    const pixels = await raster.readWindow(sizeToRect(raster), raster).finally(raster.close);
    const features = extractGroundFeatures(pixels!, camera);
    this.#featuresByFingerprint.set(fingerprint, features);
    if (this.#featuresByFingerprint.size > MAX_CACHED_PHOTO_COUNT)
      this.#featuresByFingerprint.delete(this.#featuresByFingerprint.keys().next().value!);
    return features;
  }
}
