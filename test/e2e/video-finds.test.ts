import type { Page } from 'playwright';
import { expect, test } from 'vitest';
import { computeNorm } from '../../src/core/vector.ts';
import { computeOffsetMeters } from '../../src/geo/ellipsoid.ts';
import type { GeoLocation } from '../../src/geo/georeference.ts';
import { checkAccessibility, QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import {
  createSearchSubtitles,
  createSearchVideo,
  getDroneLocation,
  PERSON_LOCATION,
} from '../support/search-flight.ts';
import { addFiles, exportFile, pressStatusKeys, showTab, startReview } from '../support/survey-steps.ts';
import { waitUntilTracked } from '../support/tracking-steps.ts';

const app = setUpApp();

async function exportWaypoints(page: Page) {
  const gpx = (await exportFile(page, 'GPX waypoints')).buffer.toString();
  return gpx.match(/<wpt.*?<\/wpt>/gs)!.map((xml) => {
    const getText = (tag: string) => new RegExp(`<${tag}>(.*?)</`).exec(xml)![1]!;
    const [latitude, longitude] = ['lat', 'lon'].map((name) => Number(new RegExp(`${name}="(.*?)"`).exec(xml)![1]));
    return {
      name: getText('name'),
      review: getText('speck:review'),
      takenAt: getText('speck:taken_at'),
      time: Number(/ at 0m([\d.]+)s/.exec(getText('speck:photo'))![1]),
      getDistance: (to: GeoLocation) =>
        computeNorm(computeOffsetMeters({ latitude: latitude!, longitude: longitude! }, to)),
    };
  });
}

async function waitForFinds(page: Page): Promise<void> {
  await waitUntilTracked(page);
  await page.locator('[aria-label="Finds"][aria-busy="false"]').getByRole('button', { name: '1 find' }).waitFor();
}

test('a person in a video with subtitles becomes a GPX waypoint, and keeps a verdict through a rerun', async () => {
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  await addFiles(page, createSearchSubtitles(false));
  await page.getByText('No video has the name').waitFor();
  await addFiles(page, await createSearchVideo());
  await waitForFinds(page);
  await checkAccessibility(page, 'video-finds');
  await startReview(page);
  const [atDrone, ...others] = await exportWaypoints(page);
  expect(others).toEqual([]);
  expect(atDrone).toMatchObject({ name: 'Person 2-1 (drone position)', review: 'unreviewed' });
  expect(atDrone!.takenAt).toBe(`2026-05-27T13:14:${20 + Math.floor(atDrone!.time)}`);
  expect(atDrone!.getDistance(getDroneLocation(atDrone!.time))).toBeLessThan(0.3);
  await pressStatusKeys(page, 'c');
  await showTab(page, 'Photos');
  await page.getByRole('listbox', { name: 'Objects in this photo' }).getByRole('option').click();

  await page.getByRole('button', { name: 'Video at' }).click();
  await page
    .locator('.transport-time')
    .getByText(`0:0${atDrone!.time.toFixed(1)}`)
    .waitFor();
  await page.getByText('Track again').click();
  await page.getByLabel('Frames a second').selectOption('5');
  await page.getByRole('button', { name: 'Track', exact: true }).click();
  await page.getByText('5 frames a second').waitFor();
  await page.getByLabel('Add a video').setInputFiles(createSearchSubtitles(true));
  await page.getByText('Read the flight data').waitFor();
  await waitForFinds(page);
  await page.reload();
  await showTab(page, 'Photos');
  const waypoints = await exportWaypoints(page);
  expect(waypoints).toMatchObject([{ name: 'Person 2-1', review: 'confirmed' }]);
  expect(waypoints[0]!.getDistance(PERSON_LOCATION)).toBeLessThan(0.5);
});
