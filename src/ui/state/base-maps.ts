import { create } from 'zustand';
import type { SurveySession } from '../../app/survey-session.ts';
import type { BaseMap } from '../../geo/base-map.ts';
import { BaseMapStore } from '../../storage/base-maps.ts';
import { createSurvey } from '../../storage/surveys.ts';
import { runTask, showErrorToast, showToast } from '../common/toasts.ts';

/** The database's name is part of the stored format. */
export const baseMapStore = new BaseMapStore('speck-base-maps');

/** `baseMaps` is undefined until it is read. `failedNames` has those whose last tile did not load. */
export const useBaseMaps = create<{ baseMaps?: BaseMap[]; failedNames: string[] }>(() => ({ failedNames: [] }));

baseMapStore.watchBaseMaps(
  (baseMaps) => useBaseMaps.setState({ baseMaps }),
  (error) => (useBaseMaps.setState({ baseMaps: [] }), showErrorToast(error)),
);

export function setBaseMapFailed(name: string, hasFailed: boolean): void {
  const { failedNames } = useBaseMaps.getState();
  if (failedNames.includes(name) === hasFailed) return;
  useBaseMaps.setState({
    failedNames: hasFailed ? [...failedNames, name] : failedNames.filter((each) => each !== name),
  });
}

/** Applies before it is stored, so that the checkbox responds at once. */
export function setBaseMapVisibility(name: string, isVisible: boolean): Promise<void> {
  useBaseMaps.setState(({ baseMaps }) => ({
    baseMaps: baseMaps?.map((each) => (each.name === name ? { ...each, isVisible } : each)),
  }));
  return baseMapStore.setVisibility(name, isVisible);
}

/** Adds a file, or the address of a tile server. It creates a survey if there is none, so that the map can open. */
export async function addBaseMap({ store }: SurveySession, source: File | string): Promise<void> {
  const { createOnlineBaseMap, readBaseMap } = await import('../../media/base-maps/read-base-map.ts');
  await baseMapStore.saveBaseMap(typeof source === 'string' ? createOnlineBaseMap(source) : await readBaseMap(source));
  if (!store.state.getState().survey) await createSurvey(store);
}

export function importBaseMap(session: SurveySession, file: File): Promise<void> {
  return runTask(`Copying ${file.name}`, async () => {
    await addBaseMap(session, file);
    showToast(`Kept ${file.name} on this device as a base map.`);
  });
}
