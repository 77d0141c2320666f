import { openAsBlob } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import * as fc from 'fast-check';
import { boxToRect, intersectRects, scaleSize, sizeToRect, type Box } from '../../src/core/geometry.ts';
import { unpackRows, type Detection } from '../../src/detection/detections.ts';
import { computeIntersectionArea, computeIou } from '../../src/detection/gcd.ts';
import { isConfident } from '../../src/detection/resolution.ts';
import { openRaster } from '../../src/media/image/open-raster.ts';
import { openThermalImage } from '../../src/media/thermal/open-thermal.ts';
import { CLOTHING_COLORS, findColorMatches } from '../../src/ranking/color-search.ts';
import { computeColorRarity, computeColorSurprisals } from '../../src/ranking/color.ts';
import { DEFAULT_THRESHOLD } from '../../src/ranking/combined-score.ts';
import { selectSearchHits } from '../../src/ranking/extra-searches.ts';
import { findHotSpots } from '../../src/ranking/hot-spots.ts';
import { verifyColorMatches } from '../../src/ranking/verification.ts';
import { loadLabeledPhotos, MANIFEST, openStages, PERSON_CLASS_COUNT, type LabeledPhoto } from './labeled-photos.ts';
import { resolveUserPath } from './options.ts';
import { simulateReview } from './reviewer.ts';
import { computeMedian } from './statistics.ts';

// Compares the review queue with the order of the detector's scores, and measures the color and hot-spot searches.

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { cache: { type: 'string' }, searches: { type: 'string' } },
});
await using stages = await openStages();
const MIN_IOU = 0.25;
const VIEW_THRESHOLDS = { default: DEFAULT_THRESHOLD.score, all: 0 };
const TARGET_RECALL = 0.9;
/** A real search has few people: each trial has this many photos with people, and all of those without. */
const SPARSE_TRIALS = { count: 20, photoCount: 3 };

/** `person` is set for a true positive. `isFalse` is not set for a box that only overlaps a person. */
type Hit = Detection & { person?: Box; isFalse: boolean };

function labelHits({ people, ...photo }: LabeledPhoto, stage: 'detector' | 'verified'): Hit[] {
  const { embeddings } = photo[stage];
  return unpackRows(photo[stage]).flatMap((row, index) => {
    if (row.classIndex >= PERSON_CLASS_COUNT) return [];
    const [person] = people.toSorted((a, b) => computeIou(row, b) - computeIou(row, a));
    const isMatch = person !== undefined && computeIou(row, person) >= MIN_IOU;
    const isFalse = !isMatch && !people.some((each) => computeIntersectionArea(row, each) > 0.5 * row.w * row.h);
    const embedding = embeddings?.slice(32 * index, 32 * (index + 1));
    return { ...row, classIndex: 0, alternatives: [], embedding, person: isMatch ? person : undefined, isFalse };
  });
}

const sortByScore = (hits: Hit[][]) => hits.flat().sort((a, b) => b.score - a.score);

/** Each returns the hits in the order in which a reviewer meets them. */
const ORDERS: Record<string, (photos: LabeledPhoto[]) => Iterable<Hit>> = {
  'detector score': (photos) => sortByScore(photos.map((photo) => labelHits(photo, 'detector'))),
  'combined score': (photos) => sortByScore(photos.map((photo) => labelHits(photo, 'verified'))),
  'with learning': (photos) =>
    simulateReview(photos.map((photo) => labelHits(photo, 'verified'))).map(({ hit }) => hit),
};

/** Returns the counts up to each person's first hit, until `recall` of the people that have a hit are reached. */
function reachPeople(photos: LabeledPhoto[], orderName: string, recall = 1) {
  const personCount = new Set(
    photos.flatMap((photo) => labelHits(photo, 'detector').flatMap(({ person }) => person ?? [])),
  ).size;
  const reached = new Map<Box, { verdictCount: number; rejectionCount: number }>();
  let [verdictCount, rejectionCount] = [0, 0];
  for (const { person, isFalse } of ORDERS[orderName](photos)) {
    if (reached.size >= recall * personCount) break;
    verdictCount++;
    rejectionCount += Number(isFalse);
    if (person && !reached.has(person)) reached.set(person, { verdictCount, rejectionCount });
  }
  return { reached, verdictCount, rejectionCount };
}

async function computeRarities({ path, people }: LabeledPhoto): Promise<[Box, number][]> {
  const raster = await openRaster(await openAsBlob(path));
  const surprisals = await computeColorSurprisals(raster);
  return Promise.all(
    people.map(async (person) => {
      const window = intersectRects(boxToRect(person), sizeToRect(raster));
      return [person, computeColorRarity(await raster.readWindow(window, scaleSize(window, 1)), surprisals)];
    }),
  );
}

const computeMean = (numbers: number[]) =>
  Number((numbers.reduce((sum, each) => sum + each, 0) / numbers.length).toFixed(1));

async function compareOrders(photos: LabeledPhoto[]) {
  const [visible, thermal] = [false, true].map((isThermal) => photos.filter((photo) => photo.isThermal === isThermal));
  const [occupied, empty] = [true, false].map((hasPeople) =>
    visible.filter(({ people }) => people.length > 0 === hasPeople),
  );
  const [count, photoCount] = [SPARSE_TRIALS.count, Math.min(SPARSE_TRIALS.photoCount, occupied.length)];
  const trials = await fc.sample(
    fc.noBias(fc.shuffledSubarray(occupied, { minLength: photoCount, maxLength: photoCount })),
    { seed: 1, numRuns: count },
  );
  const rarities = [];
  for (const photo of occupied) rarities.push(...(await computeRarities(photo)));
  const dullPeople = new Set(
    rarities
      .sort((a, b) => a[1] - b[1])
      .slice(0, rarities.length / 3)
      .map(([person]) => person),
  );

  const table = {};
  for (const orderName of Object.keys(ORDERS)) {
    const all = reachPeople(visible, orderName, TARGET_RECALL);
    const sparse = trials.map((chosen) => reachPeople([...chosen, ...empty], orderName, TARGET_RECALL).verdictCount);
    const summarizeRejections = (mixed: LabeledPhoto[], isIncluded: (person: Box) => boolean = () => true) => {
      const counts = [...reachPeople(mixed, orderName).reached]
        .filter(([person]) => isIncluded(person))
        .map(([, { rejectionCount }]) => rejectionCount);
      return counts.length > 0 ? `${counts.length}: median ${computeMedian(counts)}, mean ${computeMean(counts)}` : '';
    };
    table[orderName] = {
      [`verdicts to ${all.reached.size} people`]: all.verdictCount,
      'of them rejections': all.rejectionCount,
      'sparse, mean': computeMean(sparse),
      'sparse, median': computeMedian(sparse),
      'rejections before a dull person': summarizeRejections(visible, (person) => dullPeople.has(person)),
      'before a thermal one': summarizeRejections([...thermal, ...empty]),
    };
  }
  console.table(table);
}

function parseSearch(name: string) {
  if (['either', 'light', 'dark'].includes(name)) return { hotSpotSearch: { polarity: name } };
  const colors = [...CLOTHING_COLORS].flatMap(([color, colorName]) => (colorName.toLowerCase() === name ? color : []));
  return { colorSearch: { colors, includesUnusual: name === 'unusual' } };
}

/** A patch is on a person if its center is in that person's box. */
async function measureSearches(photos: LabeledPhoto[], names: string[]) {
  const table = Object.fromEntries(
    names.map((name) => [
      name,
      { missed: 0, 'found, default': 0, 'false, default': 0, 'found, all': 0, 'false, all': 0 },
    ]),
  );
  for (const { path, people, verified } of photos) {
    const file = await openAsBlob(path);
    const [raster, rows] = [await openRaster(file), unpackRows(verified)];
    const shown = rows.filter((row) => row.classIndex < PERSON_CLASS_COUNT && isConfident(row, MANIFEST));
    const missed = people.filter((person) => !shown.some((row) => computeIou(row, person) >= MIN_IOU));
    const isOnPerson = (hit: Box, person: Box) => computeIntersectionArea({ ...hit, w: 1, h: 1 }, person) > 0;
    for (const name of names) {
      const { colorSearch, hotSpotSearch } = parseSearch(name);
      const thermalImage = hotSpotSearch && (await openThermalImage(file, raster));
      const results = {
        colorSearch: colorSearch && (await findColorMatches({ raster, colorSearch, yieldPoint() {} })),
        hotSpotSearch: thermalImage && (await findHotSpots(thermalImage, hotSpotSearch, () => {})),
      };
      const selected = selectSearchHits(results, rows, MANIFEST, { colorSearch, hotSpotSearch });
      const hits = colorSearch
        ? await verifyColorMatches(selected, { raster, verifier: stages.verifier, yieldPoint() {} })
        : selected;
      table[name].missed += missed.length;
      for (const [view, minScore] of Object.entries(VIEW_THRESHOLDS)) {
        const viewHits = hits.filter(({ score }) => score >= minScore);
        table[name][`found, ${view}`] += missed.filter((person) =>
          viewHits.some((hit) => isOnPerson(hit, person)),
        ).length;
        table[name][`false, ${view}`] += viewHits.filter(
          (hit) => !people.some((person) => isOnPerson(hit, person)),
        ).length;
      }
    }
  }
  console.table(table);
}

const cacheDirectory = values.cache ? resolveUserPath(values.cache) : join(tmpdir(), 'speck-detections');
const allPhotos: LabeledPhoto[] = [];
for (const directory of positionals.map(resolveUserPath)) {
  const photos = await loadLabeledPhotos(directory, cacheDirectory, stages.detectPhoto);
  allPhotos.push(...photos);
  console.log(
    `${basename(directory)}: ${photos.length} photos, ${photos.flatMap(({ people }) => people).length} people`,
  );
  if (values.searches) await measureSearches(photos, values.searches.split(','));
}
if (!values.searches) await compareOrders(allPhotos);
