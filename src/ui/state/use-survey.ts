import { useEffect, useState } from 'react';
import { useStore } from 'zustand';
import type { SurveyState } from '../../storage/survey-store.ts';
import type { Photo, SurveyItem, Workflow } from '../../survey/survey.ts';
import { useSession } from './session.ts';

export function useSurvey<Slice>(select: (state: SurveyState) => Slice): Slice {
  return useStore(useSession().store.state, select);
}

export function useWorkflow(): Workflow | undefined {
  return useSurvey(({ survey }) => survey?.workflow);
}

/** Returns an item's file: undefined during the lookup, and null while it is inaccessible. */
export function useOriginalFile(item: SurveyItem | undefined): File | null | undefined {
  const { originals } = useSession().store;
  const { version } = useStore(originals.versionStore);
  const [result, setResult] = useState<{ id: string; file: File | null }>();
  const file = result?.id === item?.id ? result?.file : undefined;
  useEffect(() => {
    if (!item || file) return;
    let isCurrent = true;
    void originals.findFile(item).then((original) => isCurrent && setResult({ id: item.id, file: original ?? null }));
    return () => void (isCurrent = false);
  }, [originals, item, file, version]);
  return file;
}

export function usePreview(photo: Photo | undefined): Blob | undefined {
  const { crops } = useSession();
  const [result, setResult] = useState<{ id: string; blob?: Blob }>();
  useEffect(() => {
    if (!photo?.run) return;
    let isCurrent = true;
    void crops.loadPreview(photo).then((blob) => isCurrent && setResult({ id: photo.id, blob }));
    return () => void (isCurrent = false);
  }, [crops, photo]);
  return result?.id === photo?.id ? result?.blob : undefined;
}
