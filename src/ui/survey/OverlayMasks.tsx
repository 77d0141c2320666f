import { Scaling, SquareDashed, Trash2 } from 'lucide-react';
import { useId, type ReactNode } from 'react';
import { boxToRect, type Size } from '../../core/geometry.ts';
import { generateId } from '../../survey/survey.ts';
import type { OverlayMask } from '../../tracking/overlay-masks.ts';
import { useRepeatDetector } from '../common/repeat-guard.ts';
import { showUndoToast } from '../common/toasts.ts';
import { useShortcuts } from '../common/use-shortcuts.ts';
import { BoxEditor } from './BoxEditor.tsx';
import './overlay-masks.css';
import './survey.css';

/** The masks of one source, shared by its stage and its panel. */
export interface MaskEditor {
  masks: readonly OverlayMask[];
  /** `update` may be called again with the stored masks, which another tab may have changed. */
  updateMasks(update: (masks: readonly OverlayMask[]) => OverlayMask[]): void;
  editedMaskId: string | undefined;
  setEditedMaskId(id: string | undefined): void;
}

/** In the center, where a crosshair is. */
const NEW_MASK = { cx: 0.5, cy: 0.5, w: 0.08, h: 0.12 };
const HATCH_SCREEN_PIXELS = 9;

function scaleMask(mask: OverlayMask, scaleX: number, scaleY: number): OverlayMask {
  return { id: mask.id, cx: mask.cx * scaleX, cy: mask.cy * scaleY, w: mask.w * scaleX, h: mask.h * scaleY };
}

/** Renders the masks as SVG in the pixels of a frame of `size`. `scale` is in screen pixels per frame pixel. */
export function MaskLayer({ editor, size, scale }: { editor: MaskEditor; size: Size; scale: number }): ReactNode {
  const { masks, updateMasks, editedMaskId, setEditedMaskId } = editor;
  const patternId = useId();
  const boxes = masks.map((mask) => scaleMask(mask, size.width, size.height));
  const editedBox = boxes.find(({ id }) => id === editedMaskId);
  const stopEditing = editedBox && (() => setEditedMaskId(undefined));
  useShortcuts({ escape: stopEditing, enter: stopEditing });
  const side = HATCH_SCREEN_PIXELS / scale;
  return (
    <g className="overlay-masks">
      <pattern id={patternId} width={side} height={side} patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
        <rect width={side / 6} height={side} fill="#fff9" />
        <rect x={side / 6} width={side / 6} height={side} fill="#0009" />
      </pattern>
      {boxes.map((box) => (
        <rect key={box.id} className="overlay-mask" {...boxToRect(box)} fill={`url(#${patternId})`} />
      ))}
      {editedBox && (
        <BoxEditor
          key={editedBox.id}
          box={editedBox}
          photoSize={size}
          scale={scale}
          onChange={(box) => {
            const mask = scaleMask({ ...box, id: editedBox.id }, 1 / size.width, 1 / size.height);
            updateMasks((current) => current.map((each) => (each.id === mask.id ? mask : each)));
          }}
        />
      )}
    </g>
  );
}

/** Renders the list of masks, and the button that adds one. `children` follow that button. */
export function MaskControls({ editor, children }: { editor: MaskEditor; children?: ReactNode }): ReactNode {
  const { masks, updateMasks, editedMaskId, setEditedMaskId } = editor;
  const isRepeat = useRepeatDetector();
  const insertMask = (mask: OverlayMask): void =>
    updateMasks((current) => [...current.filter(({ id }) => id !== mask.id), mask]);
  const addMask = (): void => {
    if (isRepeat('add')) return;
    const mask = { ...NEW_MASK, id: generateId() };
    insertMask(mask);
    setEditedMaskId(mask.id);
  };
  const removeMask = (mask: OverlayMask): void => {
    if (isRepeat('remove')) return;
    updateMasks((current) => current.filter(({ id }) => id !== mask.id));
    showUndoToast('Removed the mask.', async () => insertMask(mask));
  };
  return (
    <div className="stack mask-controls" role="group" aria-label="Masks">
      <div className="row">
        <button title="Ignore a controller's crosshair or text" onClick={addMask}>
          <SquareDashed /> Mask an overlay
        </button>
        {children}
      </div>
      {masks.map((mask, index) => (
        <div key={mask.id} className="mask-row">
          <span>Mask {index + 1}</span>
          <button
            className="plain"
            aria-label={`Adjust mask ${index + 1}`}
            aria-pressed={mask.id === editedMaskId}
            onClick={() => setEditedMaskId(mask.id === editedMaskId ? undefined : mask.id)}
          >
            <Scaling /> Adjust
          </button>
          <button className="plain" aria-label={`Remove mask ${index + 1}`} onClick={() => removeMask(mask)}>
            <Trash2 />
          </button>
        </div>
      ))}
      {masks.length > 0 && (
        <small className="muted">
          Nothing is found under the hatching.
          {masks.some(({ id }) => id === editedMaskId) && (
            <>
              {' '}
              Drag the mask or its corners.{' '}
              <span className="key-hint">Arrow keys move it, and with Shift resize it.</span>
            </>
          )}
        </small>
      )}
    </div>
  );
}
