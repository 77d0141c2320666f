import { boxToRect, clamp, getLongSide, intersectRects, scaleSize, sizeToRect, type Box } from '../core/geometry.ts';
import type { Pixels, Raster } from '../core/raster.ts';
import type { Detection } from '../detection/detections.ts';
import { computeIntersectionArea } from '../detection/gcd.ts';
import { isPersonClass, type CropFormat, type Manifest } from '../detection/manifest.ts';
import { computeColorRarity, computeColorSurprisals } from './color.ts';
import { computeLogit, DEFAULT_THRESHOLD, logitToScore, MIN_COMBINED_SCORE, scoreToLogit } from './combined-score.ts';
import type { SearchRegion } from './extra-searches.ts';

/** The second stage: a classifier that separates people from a detector's false positives. */
export interface Verifier extends CropFormat {
  /** Resolves to the log-odds of a person, and a unit vector of EMBEDDING_SIZE that describes the crop. */
  run(crop: Pixels): Promise<{ logit: number; embedding: Float32Array }>;
}

export interface VerificationJob {
  raster: Raster;
  manifest: Manifest;
  verifier: Verifier;
  /** The detector's total input, which scales the number of crops to classify. */
  searchedMegapixels: number;
  /** Awaited before each crop. A rejection aborts the job. */
  yieldPoint(): Promise<void> | void;
}

const DETECTOR_LOGIT_WEIGHT = 1.5;
/** Rarity only adds to the log-odds, within this range, so that dull clothes are no evidence against a person. */
const RARITY = { weight: 0.4, min: 7, max: 10.5, maxSampleSide: 32 };
/** Classification ends after this many consecutive crops below the default threshold. */
const MAX_CONSECUTIVE_NEGATIVES = { min: 12, perMegapixel: 2 };
/** Stands in for the verifier's logit after that. */
const UNCLASSIFIED_LOGIT = -2;
/** Two boxes may show one person if they share this fraction of the smaller one's area. */
const MIN_DUPLICATE_OVERLAP = 0.4;
/** An image with this many high-scoring people is a crowd, unless they are a small fraction of those to be shown. */
const CROWD = { minScore: 0.5, minCount: 10, minFraction: 0.15 };
const COLOR_MATCH = { logitWeight: 0.5, minSide: 16 };

/** Reads the square around `box`. The image's edge pixels repeat beyond it, so the box is always centered. */
export async function readCrop(raster: Raster, box: Box, format: CropFormat): Promise<Pixels | undefined> {
  const { cropSize, contextFactor } = format;
  const side = contextFactor * Math.max(box.w, box.h);
  const square = boxToRect({ ...box, w: side, h: side });
  const window = intersectRects(square, sizeToRect(raster));
  const scale = cropSize / side;
  const pixels = await raster.readWindow(window, scaleSize(window, scale));
  if (!pixels || (pixels.width === cropSize && pixels.height === cropSize)) return pixels;
  const [left, top] = [Math.round((window.x - square.x) * scale), Math.round((window.y - square.y) * scale)];
  const source = new Uint32Array(pixels.data.buffer, pixels.data.byteOffset, pixels.width * pixels.height);
  const padded = new Uint32Array(cropSize ** 2).map((_, index) => {
    const [x, y] = [(index % cropSize) - left, Math.floor(index / cropSize) - top];
    return source[clamp(y, 0, pixels.height - 1) * pixels.width + clamp(x, 0, pixels.width - 1)]!;
  });
  return { width: cropSize, height: cropSize, data: new Uint8ClampedArray(padded.buffer) };
}

async function computeRarityBonus(raster: Raster, box: Box, surprisals: Float32Array): Promise<number> {
  const window = intersectRects(boxToRect(box), sizeToRect(raster));
  const scale = Math.min(1, RARITY.maxSampleSide / getLongSide(window));
  const pixels = await raster.readWindow(window, scaleSize(window, scale));
  return pixels
    ? RARITY.weight * (clamp(computeColorRarity(pixels, surprisals), RARITY.min, RARITY.max) - RARITY.min)
    : 0;
}

function quantizeEmbedding(embedding: Float32Array): Int8Array {
  return Int8Array.from(embedding, (value) => Math.round(127 * value));
}

function mayBeDuplicate(a: Box, b: Box): boolean {
  return computeIntersectionArea(a, b) >= MIN_DUPLICATE_OVERLAP * Math.min(a.w * a.h, b.w * b.h);
}

/** In a crowd most detections are people, and classifying them all would take several times as long as detection. */
function isCrowd(scores: number[]): boolean {
  const countFrom = (minScore: number): number => scores.filter((score) => score >= minScore).length;
  return countFrom(CROWD.minScore) >= Math.max(CROWD.minCount, CROWD.minFraction * countFrom(DEFAULT_THRESHOLD.score));
}

/**
 * Returns the same detections in the same order, with each person's score combined from the detector's, the rarity of
 * its colors and the verifier's. Crops are classified in descending order of the first two, while people are found.
 */
export async function verifyPeople(detections: Detection[], job: VerificationJob): Promise<Detection[]> {
  const { raster, manifest, verifier, searchedMegapixels } = job;
  const isPerson = manifest.classes.map(isPersonClass);
  const people = detections.filter(({ classIndex, score }) => isPerson[classIndex] && score >= MIN_COMBINED_SCORE);
  if (people.length === 0 || isCrowd(people.map(({ score }) => score))) return detections;

  const surprisals = await computeColorSurprisals(raster);
  const candidates = people.map((person) => ({
    person,
    priorLogit: DETECTOR_LOGIT_WEIGHT * computeLogit(person.score),
  }));
  // From top to bottom, so that a mosaic's decoded blocks are cache hits.
  for (const candidate of candidates.toSorted((a, b) => a.person.cy - b.person.cy))
    candidate.priorLogit += await computeRarityBonus(raster, candidate.person, surprisals);

  const { min, perMegapixel } = MAX_CONSECUTIVE_NEGATIVES;
  const maxNegativeCount = Math.max(min, perMegapixel * searchedMegapixels);
  const rescored = new Map<Detection, Detection>();
  const positives: Detection[] = [];
  let negativeCount = 0;
  for (const { person, priorLogit } of candidates.sort((a, b) => b.priorLogit - a.priorLogit)) {
    // Any crop that includes a person is positive, so only the detector's score separates a neighbor from a duplicate.
    if (positives.some((positive) => mayBeDuplicate(positive, person))) continue;
    let logit = priorLogit + UNCLASSIFIED_LOGIT;
    let embedding: Int8Array | undefined;
    // A detection that its prior alone would show is never demoted without being classified.
    if (negativeCount < maxNegativeCount || priorLogit >= DEFAULT_THRESHOLD.logit) {
      await job.yieldPoint();
      const crop = await readCrop(raster, person, verifier);
      const output = crop && (await verifier.run(crop));
      logit = priorLogit + (output?.logit ?? 0);
      embedding = output && quantizeEmbedding(output.embedding);
      negativeCount = logit < DEFAULT_THRESHOLD.logit ? negativeCount + 1 : 0;
      if (negativeCount === 0) positives.push(person);
    }
    const score = logitToScore(logit);
    const alternatives = person.alternatives.map((each) => ({ ...each, score: (each.score * score) / person.score }));
    rescored.set(person, { ...person, score, alternatives, embedding });
  }
  return detections.map((detection) => rescored.get(detection) ?? detection);
}

/** Returns `matches` with each score combined from its color's and the verifier's. */
export async function verifyColorMatches(
  matches: readonly (Detection & SearchRegion)[],
  { raster, verifier, yieldPoint }: Pick<VerificationJob, 'raster' | 'verifier' | 'yieldPoint'>,
): Promise<Detection[]> {
  const verified: Detection[] = [];
  for (const match of matches) {
    await yieldPoint();
    const crop = await readCrop(raster, { ...match, w: Math.max(match.w, COLOR_MATCH.minSide) }, verifier);
    const output = crop && (await verifier.run(crop));
    const score = logitToScore(COLOR_MATCH.logitWeight * scoreToLogit(match.score) + (output?.logit ?? 0));
    const embedding = output && quantizeEmbedding(output.embedding);
    verified.push({ ...match, score: Math.max(score, match.minScore ?? 0), embedding });
  }
  return verified;
}
