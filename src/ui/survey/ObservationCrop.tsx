import { useEffect, useState, type ReactNode } from 'react';
import { useStore } from 'zustand';
import type { StoredCrop } from '../../app/crops.ts';
import type { Observation } from '../../survey/observations.ts';
import { getLabelColor } from '../common/colors.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useSession } from '../state/session.ts';
import { Crop } from '../viewer/Crop.tsx';

/** Returns undefined while the crop loads. It never returns a previous observation's crop, even for one frame. */
export function useCrop(observation: Observation): { crop?: StoredCrop } | undefined {
  const session = useSession();
  const { version } = useStore(session.crops.versionStore);
  const [result, setResult] = useState<{ id: string; crop?: StoredCrop }>();
  useEffect(() => {
    const photo = session.store.state.getState().photos.find(({ id }) => id === observation.photoId);
    if (!photo?.run) return;
    let isCurrent = true;
    session.crops
      .loadCrop(photo, observation)
      .then((crop) => isCurrent && setResult({ id: observation.id, crop }), showErrorToast);
    return () => void (isCurrent = false);
  }, [session, observation, version]);
  return result?.id === observation.id ? result : undefined;
}

/** Renders an observation's stored crop, as a square that fills the parent's width. */
export function ObservationCrop({ observation }: { observation: Observation }): ReactNode {
  const crop = useCrop(observation)?.crop;
  return crop ? <Crop {...crop} color={getLabelColor(observation.label)} /> : <span className="crop" />;
}
