import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import sharp from 'sharp';
import { afterAll, beforeAll, expect, inject } from 'vitest';
import { rectToBox } from '../../src/core/geometry.ts';
import { computeGcdSimilarity } from '../../src/detection/gcd.ts';
import { getSceneObjectBox } from '../../scripts/samples/figures.ts';
import { openHarness } from './harness/open.ts';

export const renderScene = ({ svg }) => sharp(Buffer.from(svg)).removeAlpha();

/** Starts the production worker in Chromium for one test file. */
export function setUpDetector(model) {
  const directory = mkdtempSync(join(tmpdir(), 'speck-test-'));
  let harness;
  let manifest;
  const loadModel = async (options) => ({ manifest } = await harness.loadModel(model, options));
  beforeAll(async () => {
    harness = await openHarness(join(inject('buildDirectory'), 'harness'));
    await loadModel({});
  });
  afterAll(async () => {
    await harness.close();
    rmSync(directory, { recursive: true });
  });
  return {
    loadModel,
    getPage: () => harness.page,
    getWorkers: () => harness.page.workers(),
    /** `file` is a path or bytes. `shown` holds the detections that pass the default confidence thresholds. */
    async detectFile(file, settings = {}, name = 'photo') {
      const path = typeof file === 'string' ? file : join(directory, name);
      if (path !== file) writeFileSync(path, file);
      const result = await harness.detectFile(path, settings, true);
      const all = result.rows.map(([x, y, width, height, score, index]) => {
        const { name, group } = manifest.classes[index];
        return { ...rectToBox({ x, y, width, height }), score, name, group };
      });
      const shown = all.filter(
        ({ score, group }) => score >= manifest.groups.find(({ name }) => name === group).confidenceThreshold,
      );
      return { ...result, all, shown };
    },
  };
}

/** Returns the boxes in the group of `box` whose GCD similarity to it is at least `minSimilarity`. */
export const findSimilarBoxes = (boxes, box, minSimilarity) =>
  boxes.filter((other) => other.group === box.group && computeGcdSimilarity(other, box) >= minSimilarity);

/** Asserts that each object matches one box of its group, and at most `maxFalsePositiveCount` boxes are unmatched. */
export function expectSceneObjects(shown, objects, maxFalsePositiveCount = 0) {
  const truth = objects.map((object) => ({
    ...getSceneObjectBox(object),
    group: object.kind === 'car' ? 'vehicle' : 'person',
  }));
  expect(truth.map((box) => findSimilarBoxes(shown, box, 0.5).length)).toEqual(objects.map(() => 1));
  const falsePositives = shown.filter((detection) => findSimilarBoxes(truth, detection, 0.5).length === 0);
  expect(falsePositives.slice(maxFalsePositiveCount)).toEqual([]);
}
