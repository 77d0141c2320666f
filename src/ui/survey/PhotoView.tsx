import { EyeOff, Scaling, SquarePlus } from 'lucide-react';
import { useEffect, useMemo, useState, type ReactNode } from 'react';
import { createStore } from 'zustand';
import { getRectCenter, sizeToRect, type Point, type Rect, type Size } from '../../core/geometry.ts';
import { screenToContent } from '../../core/viewport.ts';
import { getReviewableObservations } from '../../results/survey-results.ts';
import { clampBoxToImage } from '../../survey/box-edits.ts';
import { getReviewedObservations } from '../../survey/observations.ts';
import type { Photo } from '../../survey/survey.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useShortcuts } from '../common/use-shortcuts.ts';
import { getObservationAnnotation } from '../state/annotations.ts';
import { useSelectedObservation, useSelection } from '../state/selection.ts';
import { useQueue, useSession } from '../state/session.ts';
import { useOriginalFile, usePreview, useSurvey } from '../state/use-survey.ts';
import { computeFocusRect } from '../viewer/focus.ts';
import { ImageBackdrop } from '../viewer/ImageBackdrop.tsx';
import { ContrastButton, PointerTemperature } from '../viewer/ThermalTools.tsx';
import { useContrast } from '../viewer/use-contrast.ts';
import { useImage } from '../viewer/use-image.ts';
import { Viewer } from '../viewer/Viewer.tsx';
import { BoxEditor } from './BoxEditor.tsx';
import { LinkOriginalsPrompt } from './LinkOriginals.tsx';
import './survey.css';
import { TwinButton, TwinView, useIsTwinShown } from './TwinView.tsx';
import { usePartialResults } from './use-partial-results.ts';

/** In screen pixels, so that a new box scales with the zoom level. */
const NEW_BOX_SIDE = 36;

const HINTS = {
  add: { pointer: 'Zoom in and point at the object.', keys: 'Or bring it to the cross and press Enter.' },
  adjust: { pointer: 'Drag the box or its corners.', keys: 'Arrow keys move it, and with Shift resize it.' },
};

/** The keyboard's pointer, at the center of the viewport. */
function Crosshair({ onEnter }: { onEnter: () => void }): ReactNode {
  useShortcuts({ enter: onEnter }, { first: true });
  return <span className="photo-cross" />;
}

/** Renders a photo with its boxes and the box editing tools. Use `photo.id` as its key. */
export function PhotoView({ photo, hasTwinButton = true }: { photo: Photo; hasTwinButton?: boolean }): ReactNode {
  const session = useSession();
  const filter = useSurvey((state) => state.survey!.filter);
  const original = useOriginalFile(photo);
  const isUnreadable = !photo.run && photo.state === 'failed';
  const { image, error } = useImage(isUnreadable ? undefined : (original ?? undefined), photo.run?.settings.bands);
  const preview = usePreview(photo);
  const { scale: thermalScale, contrast } = useContrast(photo.run?.thermal && image);
  const [pointer] = useState(() => createStore<{ point?: Point }>(() => ({})));
  const isTwinShown = useIsTwinShown();
  const displayedPhoto = usePartialResults(photo);
  const isLinkPromptShown = useQueue(({ missingPhotoIds }) => missingPhotoIds.size > 0);
  const size: Size | undefined = displayedPhoto.run?.size ?? image?.size;
  const [areBoxesHidden, setAreBoxesHidden] = useState(false);
  const annotations = useMemo(
    () => (areBoxesHidden ? [] : getReviewableObservations(displayedPhoto, filter).map(getObservationAnnotation)),
    [displayedPhoto, filter, areBoxesHidden],
  );

  const { observation } = useSelectedObservation();
  const focusRequestCount = useSelection((state) => state.focusRequestCount);
  const [focusRequest, setFocusRequest] = useState<{ focusRequestCount: number; focus?: Rect }>();
  if (focusRequest?.focusRequestCount !== focusRequestCount)
    setFocusRequest({ focusRequestCount, focus: observation && computeFocusRect(observation) });

  useEffect(() => {
    if (!image) return;
    let isCurrent = true;
    const pendingSave = session.crops.saveStandaloneCrops(
      photo,
      getReviewedObservations(photo),
      async (box) => (await image.createCropSheets([box]))[0]!,
    );
    pendingSave.catch((saveError: unknown) => isCurrent && showErrorToast(saveError));
    return () => void (isCurrent = false);
  }, [session, photo, image]);

  const [selectedTool, setTool] = useState<{ name: keyof typeof HINTS; focusRequestCount: number }>();
  const tool =
    !isTwinShown &&
    selectedTool?.focusRequestCount === focusRequestCount &&
    (selectedTool.name === 'add' || observation)
      ? selectedTool.name
      : undefined;
  const isEditable = displayedPhoto === photo && photo.run !== undefined && !isTwinShown;
  const createToolToggle = (name: keyof typeof HINTS) => (): void => {
    setAreBoxesHidden(false);
    setTool(tool === name ? undefined : { name, focusRequestCount });
    document.querySelector<HTMLElement>('.photo-view .viewer-surface')?.focus();
  };
  const closeTool = (): void => setTool(undefined);
  useShortcuts({
    h: isEditable && (() => setAreBoxesHidden(!areBoxesHidden)),
    a: isEditable && createToolToggle('add'),
    b: isEditable && observation && createToolToggle('adjust'),
    escape: tool && closeTool,
    enter: tool === 'adjust' && closeTool,
  });
  const addObservation = ({ x, y }: Point, scale: number): void => {
    const { classes } = photo.run!.model;
    const side = NEW_BOX_SIDE / scale;
    const objectClass = classes.find(({ label }) => !filter.hiddenLabels.includes(label)) ?? classes[0]!;
    const box = clampBoxToImage({ cx: x, cy: y, w: side, h: side }, size!);
    useSelection.setState({
      photoId: photo.id,
      observationId: session.reviews.addManualObservation(photo, box, objectClass),
    });
    setTool({ name: 'adjust', focusRequestCount });
  };

  if (!size)
    return (
      <div className="viewer">
        {error && photo.state !== 'waiting' && <p className="notice error photo-hint">{error}</p>}
      </div>
    );
  let scale = 1;
  return (
    <div className="photo-view" data-twin={isTwinShown}>
      <Viewer
        size={size}
        label={photo.path}
        annotations={annotations}
        selectedId={observation?.id}
        focus={focusRequest?.focus}
        onSelect={(observationId) => useSelection.setState({ photoId: photo.id, observationId })}
        onPoint={tool === 'add' ? (point) => addObservation(point, scale) : undefined}
        onHover={(point) => pointer.setState({ point })}
        backdrop={(view, viewportSize) => {
          scale = view.scale;
          const center = screenToContent(getRectCenter(sizeToRect(viewportSize)), view);
          return (
            <>
              <ImageBackdrop {...{ size, view, viewportSize, image, preview, contrast }} />
              {tool === 'add' && <Crosshair onEnter={() => addObservation(center, view.scale)} />}
            </>
          );
        }}
        overlay={(view) =>
          tool === 'adjust' && (
            <BoxEditor
              key={observation!.id}
              box={getObservationAnnotation(observation!).box}
              photoSize={size}
              scale={view.scale}
              onChange={(box) => session.reviews.updateBox(observation!, box)}
            />
          )
        }
      />
      {isTwinShown && <TwinView {...{ photo, observation }} />}
      <div className="photo-tools">
        {hasTwinButton && <TwinButton {...{ photo, observation }} />}
        {isEditable && (
          <>
            <button
              aria-pressed={areBoxesHidden}
              aria-label="Hide boxes"
              aria-keyshortcuts="H"
              title="Hide boxes (H)"
              onClick={() => setAreBoxesHidden(!areBoxesHidden)}
            >
              <EyeOff />
            </button>
            <button
              aria-pressed={tool === 'add'}
              aria-keyshortcuts="A"
              title="Add a missed object (A)"
              onClick={createToolToggle('add')}
            >
              <SquarePlus /> Add object
            </button>
            {observation && (
              <button
                aria-pressed={tool === 'adjust'}
                aria-keyshortcuts="B"
                title="Adjust the box (B)"
                onClick={createToolToggle('adjust')}
              >
                <Scaling /> Adjust box
              </button>
            )}
            {thermalScale && <ContrastButton scale={thermalScale} />}
            {thermalScale?.unit === 'celsius' && <PointerTemperature image={image!} pointer={pointer} />}
          </>
        )}
      </div>
      <div className="photo-hint" aria-live="polite">
        {tool && (
          <p className="notice">
            {HINTS[tool].pointer} <span className="key-hint">{HINTS[tool].keys}</span>
          </p>
        )}
        {areBoxesHidden && <p className="notice">The boxes are hidden.</p>}
        {error && <p className="notice error">{error}</p>}
        {original === null && photo.frame && (
          <p className="notice">This is a small preview. The full frame was not kept.</p>
        )}
        {original === null && !photo.frame && !tool && !isLinkPromptShown && (
          <LinkOriginalsPrompt item={photo}>
            This is a small preview. For the full photo, link the originals.
          </LinkOriginalsPrompt>
        )}
      </div>
    </div>
  );
}
