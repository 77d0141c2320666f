import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, parse } from 'node:path';
import { parseArgs } from 'node:util';
import { rectToBox, type Box } from '../../src/core/geometry.ts';
import { EMBEDDING_SIZE } from '../../src/detection/detections.ts';
import { computeIntersectionArea, computeIou } from '../../src/detection/gcd.ts';
import { openHarness } from '../support/harness/open.ts';
import { parseLabels } from './average-precision.ts';
import { parseNumberOption, resolveUserPath } from './options.ts';
import { simulateReview } from './reviewer.ts';
import { computeMedian } from './statistics.ts';

// Measures the search for people on labelled directories, with the app's defaults, and times the queue.

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: 'string' },
    'no-verifier': { type: 'boolean' },
    threads: { type: 'string' },
    out: { type: 'string' },
  },
});
const PERSON_CLASS_COUNT = 2;
const MIN_IOU = 0.25;
const THRESHOLDS = [0.1, 0.15, 0.2, 0.22, 0.25, 0.28, 0.3, 0.4];
const TIMED_PHOTO_COUNT = 500;
const TIMED_DETECTIONS_PER_PHOTO = 100;

/** `personId` is set for a true positive. `isFalse` is not set for a box that only overlaps a person. */
type Hit = Box & { score: number; embedding?: Int8Array; personId?: string; isFalse: boolean };

function labelHit(box: Box, people: Box[], path: string): Pick<Hit, 'personId' | 'isFalse'> {
  const ious = people.map((person) => computeIou(box, person));
  const index = ious.findIndex((iou) => iou >= MIN_IOU && iou === Math.max(...ious));
  const overlapsPerson = people.some((person) => computeIntersectionArea(box, person) > 0.5 * box.w * box.h);
  return { personId: index < 0 ? undefined : `${path} ${index}`, isFalse: index < 0 && !overlapsPerson };
}

function countPeople(hits: Hit[]): number {
  return new Set(hits.flatMap(({ personId }) => personId ?? [])).size;
}

const hitsByPhoto: Hit[][] = [];
const harness = await openHarness();
try {
  await harness.loadModel(values.model, {
    usesVerifier: !values['no-verifier'],
    threadCount: parseNumberOption('threads', values.threads, 1, 64),
  });
  for (const directory of positionals.map(resolveUserPath)) {
    const names = readdirSync(join(directory, 'images')).sort();
    const hits: Hit[] = [];
    let [personCount, totalMilliseconds, rankingMilliseconds] = [0, 0, 0];
    for (const name of names) {
      const labelPath = join(directory, 'annotations', `${parse(name).name}.txt`);
      const labels = existsSync(labelPath) ? parseLabels(readFileSync(labelPath, 'utf8'), PERSON_CLASS_COUNT) : [];
      const people = labels.map(({ box }) => box);
      const { rows, embeddings, ms, timings } = await harness.detectFile(join(directory, 'images', name), {}, true);
      const allEmbeddings = embeddings && new Int8Array(Uint8Array.fromBase64(embeddings).buffer);
      const photoHits = rows.flatMap(([x, y, width, height, score, classIndex], index) => {
        const box = rectToBox({ x, y, width, height });
        const embedding = allEmbeddings?.slice(index * EMBEDDING_SIZE, (index + 1) * EMBEDDING_SIZE);
        return classIndex < PERSON_CLASS_COUNT ? { ...box, score, embedding, ...labelHit(box, people, labelPath) } : [];
      });
      hitsByPhoto.push(photoHits);
      hits.push(...photoHits);
      personCount += people.length;
      totalMilliseconds += ms;
      rankingMilliseconds += timings.ranking;
    }
    const overhead = (100 * rankingMilliseconds) / (totalMilliseconds - rankingMilliseconds);
    console.log(
      `${basename(directory)}: ${names.length} photos, ${personCount} people; ranking adds ${overhead.toFixed(0)}%`,
    );
    for (const threshold of THRESHOLDS) {
      const shown = hits.filter(({ score }) => score >= threshold);
      console.log(
        `  from ${threshold}: ${countPeople(shown)} found, ${shown.filter(({ isFalse }) => isFalse).length} false`,
      );
    }
  }
} finally {
  await harness.close();
}
if (values.out) writeFileSync(resolveUserPath(values.out), JSON.stringify(hitsByPhoto));

const allHits = hitsByPhoto.flat();

const largeSurvey = Array.from({ length: TIMED_PHOTO_COUNT }, (_, photo) =>
  Array.from({ length: TIMED_DETECTIONS_PER_PHOTO }, (_, index) => ({
    ...allHits[(photo * TIMED_DETECTIONS_PER_PHOTO + index) % allHits.length],
    cx: 100 * index,
  })).sort((a, b) => b.score - a.score),
);
const times = simulateReview(largeSurvey).drop(1).take(20).toArray();
console.log(
  `A verdict reorders 50,000 hits in ${computeMedian(times.map(({ milliseconds }) => milliseconds)).toFixed(0)} ms`,
);
