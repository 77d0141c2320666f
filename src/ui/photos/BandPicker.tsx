import { useEffect, useState, type ReactNode } from 'react';
import type { ColorBands } from '../../core/raster.ts';
import type { BandChoices } from '../../media/tiff/band-choices.ts';
import { updatePhotos } from '../../storage/photos.ts';
import type { Photo } from '../../survey/survey.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useSession } from '../state/session.ts';
import { useOriginalFile } from '../state/use-survey.ts';

const CHANNEL_NAMES = ['Red', 'Green', 'Blue'];

async function loadBandChoices(file: Blob): Promise<BandChoices | undefined> {
  const { isTiff } = await import('../../media/image/header.ts');
  if (await isTiff(file)) return (await import('../../media/tiff/band-choices.ts')).readBandChoices(file);
}

/** Chooses the bands of a 16-bit or multispectral TIFF, and renders nothing for other files. Key it by the photo's ID. */
export function BandPicker({ photo }: { photo: Photo }): ReactNode {
  const session = useSession();
  const file = useOriginalFile(photo);
  const [choices, setChoices] = useState<BandChoices>();
  const [draft, setDraft] = useState<ColorBands>();
  useEffect(() => {
    // The photo's run reports an unreadable file.
    if (file) loadBandChoices(file).then(setChoices, () => undefined);
  }, [file]);
  if (!choices) return null;

  const bands = draft ?? photo.bands ?? choices.defaultBands;
  const isSearched = bands.join() === (photo.run?.settings.bands ?? choices.defaultBands).join();
  const searchBands = async (): Promise<void> => {
    await updatePhotos(session.store, session.store.getOpenSurveyId(), [photo.id], () => ({ bands }));
    await session.photoQueue.enqueuePhotos([photo]);
    setDraft(undefined);
  };
  return (
    <section className="stack panel-section" aria-label="Bands">
      {CHANNEL_NAMES.map((channelName, channel) => (
        <label key={channelName} className="field">
          {channelName} from
          <select
            value={bands[channel]}
            onChange={({ target }) => setDraft(bands.with(channel, Number(target.value)) as ColorBands)}
          >
            {choices.bands.map(({ index, name }) => (
              <option key={index} value={index}>
                Band {index + 1}
                {name && `: ${name.slice(0, 24)}`}
              </option>
            ))}
          </select>
        </label>
      ))}
      <button disabled={isSearched || photo.state === 'waiting'} onClick={() => searchBands().catch(showErrorToast)}>
        Search these bands
      </button>
    </section>
  );
}
