import { ArrowLeftRight } from 'lucide-react';
import { useEffect, useMemo, type ReactNode } from 'react';
import { create } from 'zustand';
import { boxToRect, getLongSide, rectToBox, sizeToRect } from '../../core/geometry.ts';
import { getFileName } from '../../core/paths.ts';
import type { Observation } from '../../survey/observations.ts';
import type { Photo } from '../../survey/survey.ts';
import { computeCenterOffset, findTwin, type TwinMatch } from '../../survey/twins.ts';
import { getLabelColor } from '../common/colors.ts';
import { useShortcuts } from '../common/use-shortcuts.ts';
import { useOriginalFile, usePreview, useSurvey } from '../state/use-survey.ts';
import { ImageBackdrop } from '../viewer/ImageBackdrop.tsx';
import { useContrast } from '../viewer/use-contrast.ts';
import { useImage } from '../viewer/use-image.ts';
import { Viewer } from '../viewer/Viewer.tsx';

interface TwinProps {
  photo: Photo;
  /** Without one, the twin is matched to the whole photo. */
  observation?: Observation;
}

/** The lenses' axes and tags disagree by up to this many radians, so the marker and the view allow for it. */
const POINTING_ERROR = 0.012;

/** Whether the twin covers the selected photo. `TwinButton` resets it when the selection changes. */
export const useIsTwinShown = create<boolean>(() => false);

function useTwin({ photo, observation }: TwinProps): TwinMatch | undefined {
  const photos = useSurvey((state) => state.photos);
  return useMemo(
    () => photo.run && findTwin(photos, photo, observation ?? rectToBox(sizeToRect(photo.run.size))),
    [photos, photo, observation],
  );
}

/** Flips between a photo and its twin. Renders nothing if it has none. */
export function TwinButton(props: TwinProps): ReactNode {
  const twin = useTwin(props);
  const isShown = useIsTwinShown();
  const resetKey = [props.photo.id, props.observation?.id, twin !== undefined].join();
  useEffect(() => () => useIsTwinShown.setState(false, true), [resetKey]);
  const toggleTwin = (): void => useIsTwinShown.setState(!isShown, true);
  useShortcuts({ t: twin && toggleTwin });
  if (!twin) return null;
  return (
    <button
      aria-pressed={isShown}
      aria-keyshortcuts="T"
      title="The same ground through the other lens (T)"
      onClick={toggleTwin}
    >
      <ArrowLeftRight /> {twin.isThermal ? 'Thermal' : 'Visible'} <kbd aria-hidden>T</kbd>
    </button>
  );
}

function TwinViewer({ twin, observation }: { twin: TwinMatch; observation?: Observation }): ReactNode {
  const { photo, isCalibrated } = twin;
  const { size, georeference, thermal } = photo.run!;
  const original = useOriginalFile(photo);
  const { image, error } = useImage(original ?? undefined);
  const { contrast } = useContrast(thermal && image);
  const preview = usePreview(photo);
  const focalLength = (georeference?.kind === 'camera' && georeference.lens?.focalLength) || getLongSide(size);
  const { cx, cy, w, h } = twin.box;
  const label = observation?.label;
  const { annotations, focus } = useMemo(() => {
    const side = Math.max(w, h) + 2 * POINTING_ERROR * focalLength;
    const box = label === undefined ? { cx, cy, w, h } : { cx, cy, w: side, h: side };
    const zoomedSide = (isCalibrated ? 3 : 8) * side;
    return {
      annotations: [
        { id: 'twin', box, color: label === undefined ? '#ffffff' : getLabelColor(label), text: 'Same ground' },
      ],
      focus: boxToRect(label === undefined ? box : { cx, cy, w: zoomedSide, h: zoomedSide }),
    };
  }, [cx, cy, w, h, label, focalLength, isCalibrated]);
  const notes = [
    getFileName(photo.path),
    computeCenterOffset(twin) > 0.5 && 'That ground is outside this photo.',
    !isCalibrated && 'The photos have no lens tags, so the spot is approximate.',
    original === null && 'This is a small preview. For the full photo, link the originals.',
    error,
  ];
  return (
    <div className="twin-view">
      <Viewer
        {...{ size, annotations, focus }}
        label={photo.path}
        backdrop={(view, viewportSize) => <ImageBackdrop {...{ size, view, viewportSize, image, preview, contrast }} />}
      />
      <p className="notice photo-hint" role="status">
        {notes.filter(Boolean).join('\n')}
      </p>
    </div>
  );
}

/** Covers its parent with the same ground in the twin of `photo`. */
export function TwinView(props: TwinProps): ReactNode {
  const twin = useTwin(props);
  return twin && <TwinViewer key={twin.photo.id} twin={twin} observation={props.observation} />;
}
