import { Flame } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { HotSpotSearch } from '../../detection/settings.ts';
import { updateSurvey } from '../../storage/surveys.ts';
import type { Photo } from '../../survey/survey.ts';
import { Dialog } from '../common/Dialog.tsx';
import { formatCount } from '../common/format.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useSession } from '../state/session.ts';
import { useSurvey } from '../state/use-survey.ts';

const POLARITY_NAMES: Record<HotSpotSearch['polarity'], string> = {
  either: 'Either, or not sure',
  light: 'Light (white-hot, iron)',
  dark: 'Dark (black-hot)',
};

function HotSpotForm({
  photos,
  current,
  onClose,
}: {
  photos: Photo[];
  current?: HotSpotSearch;
  onClose: () => void;
}): ReactNode {
  const session = useSession();
  const [polarity, setPolarity] = useState(current?.polarity ?? 'either');
  const applySearch = async (hotSpotSearch?: HotSpotSearch): Promise<void> => {
    onClose();
    await updateSurvey(session.store, { hotSpotSearch });
    if (hotSpotSearch) await session.photoQueue.enqueuePhotos(photos);
  };
  return (
    <>
      <p className="muted">Adds small warm patches in thermal photos to Review, where the model found nothing.</p>
      <label className="field">
        Warm things are
        <select value={polarity} onChange={({ target }) => setPolarity(target.value as HotSpotSearch['polarity'])}>
          {Object.entries(POLARITY_NAMES).map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <button className="primary" onClick={() => applySearch({ polarity }).catch(showErrorToast)}>
        Search {formatCount(photos.length, 'thermal photo')}
      </button>
      {current && <button onClick={() => applySearch().catch(showErrorToast)}>Turn off</button>}
    </>
  );
}

/** Edits the survey's hot-spot search, and runs its thermal photos again with it. Renders nothing if it has none. */
export function HotSpotDialog({ photos }: { photos: readonly Photo[] }): ReactNode {
  const hotSpotSearch = useSurvey((state) => state.survey?.hotSpotSearch);
  const [isOpen, setIsOpen] = useState(false);
  const thermalPhotos = photos.filter(({ run, frame }) => run?.thermal && !frame);
  if (thermalPhotos.length === 0) return null;
  const trigger = (
    <button>
      <Flame /> Hot-spot search{hotSpotSearch && ': on'}
    </button>
  );
  return (
    <Dialog title="Hot-spot search" trigger={trigger} open={isOpen} onOpenChange={setIsOpen}>
      <HotSpotForm photos={thermalPhotos} current={hotSpotSearch} onClose={() => setIsOpen(false)} />
    </Dialog>
  );
}
