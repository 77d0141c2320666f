import type { Page } from 'playwright';
import { addFiles, exportFile, showTab, waitUntilDone } from './survey-steps.ts';

export const getObjectRows = (page: Page) => page.getByRole('listbox', { name: 'Finds' }).getByRole('option');
export const getMapSurface = (page: Page) => page.getByRole('application', { name: 'Map' });

/** Opens the map once every photo has been searched and its heading checked. */
export async function addFilesAndOpenMap(page: Page, files: Parameters<typeof addFiles>[1]): Promise<void> {
  await addFiles(page, files);
  await waitUntilDone(page);
  await showTab(page, 'Map');
  await getMapSurface(page).waitFor();
  await page.locator('[aria-busy="true"]').waitFor({ state: 'detached' });
}

/** The properties of the features in a GeoJSON export. */
export async function exportFeatures(page: Page, format = 'GeoJSON') {
  const { features } = JSON.parse((await exportFile(page, format)).buffer.toString());
  return features.map(({ properties }) => properties);
}
