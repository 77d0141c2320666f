import { rgb } from 'd3-color';
import { Palette } from 'lucide-react';
import { useState, type MouseEvent, type ReactNode } from 'react';
import type { ColorSearch } from '../../detection/settings.ts';
import { createCanvasContext } from '../../media/image/canvas.ts';
import { CLOTHING_COLORS } from '../../ranking/color-search.ts';
import { updateSurvey } from '../../storage/surveys.ts';
import { Dialog } from '../common/Dialog.tsx';
import { formatCount } from '../common/format.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useObjectUrl } from '../common/use-object-url.ts';
import { useSession } from '../state/session.ts';
import { useSurvey } from '../state/use-survey.ts';

const NO_COLOR_SEARCH: ColorSearch = { colors: [], includesUnusual: false };
/** The side of the averaged square, as a fraction of the photo's width. */
const SAMPLE_FRACTION = 0.01;

function sampleColor({ currentTarget: image, nativeEvent }: MouseEvent<HTMLImageElement>): string {
  const scale = image.naturalWidth / image.clientWidth;
  const side = Math.max(1, SAMPLE_FRACTION * image.naturalWidth);
  const [x, y] = [nativeEvent.offsetX * scale - side / 2, nativeEvent.offsetY * scale - side / 2];
  const context = createCanvasContext({ width: 1, height: 1 });
  context.imageSmoothingQuality = 'high';
  context.drawImage(image, x, y, side, side, 0, 0, 1, 1);
  const [red, green, blue] = context.getImageData(0, 0, 1, 1).data;
  return rgb(red!, green!, blue!).formatHex();
}

function PhotoColorPicker({ onPick }: { onPick: (color: string) => void }): ReactNode {
  const [file, setFile] = useState<File>();
  const url = useObjectUrl(file);
  const reportUnreadable = (): void => {
    showErrorToast(new Error(`This browser cannot show ${file!.name}. Choose a JPEG or a PNG.`));
    setFile(undefined);
  };
  return (
    <>
      <label className="stack">
        {url ? 'Tap the clothing in the photo' : 'Or pick the color from a photo of the person'}
        <input type="file" accept="image/*" onChange={({ target }) => setFile(target.files?.[0])} />
      </label>
      {url && (
        <img
          className="color-source"
          src={url}
          alt={file?.name}
          onClick={(event) => onPick(sampleColor(event))}
          onError={reportUnreadable}
        />
      )}
    </>
  );
}

function ColorSearchForm({ current, onClose }: { current: ColorSearch; onClose: () => void }): ReactNode {
  const session = useSession();
  const photos = useSurvey((state) => state.photos);
  const [draft, setDraft] = useState(current);
  const { colors, includesUnusual } = draft;
  const isEmpty = colors.length === 0 && !includesUnusual;
  const setSelected = (color: string, isSelected: boolean): void =>
    setDraft({ ...draft, colors: colors.filter((each) => each !== color).concat(isSelected ? color : []) });
  const applySearch = async (): Promise<void> => {
    onClose();
    await updateSurvey(session.store, () => ({ colorSearch: isEmpty ? undefined : draft }));
    if (!isEmpty) await session.photoQueue.enqueuePhotos(photos);
  };
  return (
    <>
      <p className="muted">Adds patches of these colors to Review, where the model found nothing.</p>
      <div className="color-swatches" role="group" aria-label="Wearing">
        {[...new Set([...CLOTHING_COLORS.keys(), ...colors])].map((color) => (
          <button
            key={color}
            aria-pressed={colors.includes(color)}
            onClick={() => setSelected(color, !colors.includes(color))}
          >
            <i style={{ background: color }} /> {CLOTHING_COLORS.get(color) ?? color}
          </button>
        ))}
      </div>
      <PhotoColorPicker onPick={(color) => setSelected(color, true)} />
      <label className="row">
        <input
          type="checkbox"
          checked={includesUnusual}
          onChange={({ target }) => setDraft({ ...draft, includesUnusual: target.checked })}
        />
        Any color that does not belong here
      </label>
      <button
        className="primary"
        disabled={isEmpty && current === NO_COLOR_SEARCH}
        onClick={() => applySearch().catch(showErrorToast)}
      >
        {isEmpty && current !== NO_COLOR_SEARCH ? 'Turn off' : `Search ${formatCount(photos.length, 'photo')}`}
      </button>
    </>
  );
}

/** Edits the survey's color search, and runs its photos again with it. */
export function ColorSearchDialog(): ReactNode {
  const colorSearch = useSurvey((state) => state.survey?.colorSearch);
  const [isOpen, setIsOpen] = useState(false);
  const trigger = (
    <button>
      <Palette /> Color search{colorSearch && ': on'}
    </button>
  );
  return (
    <Dialog title="Color search" trigger={trigger} open={isOpen} onOpenChange={setIsOpen}>
      <ColorSearchForm current={colorSearch ?? NO_COLOR_SEARCH} onClose={() => setIsOpen(false)} />
    </Dialog>
  );
}
