import { useRef, useState, type PointerEvent, type ReactNode, type SVGProps } from 'react';
import { boxToRect, type Box, type Point, type Size } from '../../core/geometry.ts';
import { applyBoxDrag } from '../../survey/box-edits.ts';
import { useShortcuts } from '../common/use-shortcuts.ts';

interface BoxEditorProps {
  box: Box;
  photoSize: Size;
  /** Screen pixels per image pixel. */
  scale: number;
  onChange: (box: Box) => void;
}

const MOVE_HANDLE = { x: 0, y: 0 };
const CORNERS = [-1, 1].flatMap((x) => [-1, 1].map((y) => ({ x, y })));
/** In screen pixels. Handles are offset from the corners, so that their touch targets do not overlap on a tiny box. */
const HANDLE = { offset: 7, radius: 5, hitRadius: 16 };
const KEY_STEP = 4;

/** SVG handles that move and resize a box. Arrow keys move it, and with Shift resize it. */
export function BoxEditor({ box, photoSize, scale, onChange }: BoxEditorProps): ReactNode {
  const [draft, setDraft] = useState<Box>();
  // A fast drag ends before its last move is rendered, so `draft` may be stale.
  const drag = useRef<{ from: Point; box?: Box }>(undefined);
  const displayedBox = draft ?? box;

  const createKeyHandler = (x: number, y: number) => (event: KeyboardEvent) => {
    const step = Math.max(1, Math.round(KEY_STEP / scale));
    onChange(applyBoxDrag(box, event.shiftKey ? { x: 1, y: 1 } : MOVE_HANDLE, { x: x * step, y: y * step }, photoSize));
  };
  useShortcuts(
    {
      arrowleft: createKeyHandler(-1, 0),
      arrowright: createKeyHandler(1, 0),
      arrowup: createKeyHandler(0, -1),
      arrowdown: createKeyHandler(0, 1),
    },
    { first: true },
  );

  const getHandleProps = (handle: Point): SVGProps<SVGRectElement & SVGCircleElement> => ({
    onPointerDown(event: PointerEvent) {
      event.currentTarget.setPointerCapture(event.pointerId);
      drag.current = { from: { x: event.clientX, y: event.clientY } };
    },
    onPointerMove({ clientX, clientY }: PointerEvent) {
      if (!drag.current) return;
      const { from } = drag.current;
      drag.current.box = applyBoxDrag(
        box,
        handle,
        { x: (clientX - from.x) / scale, y: (clientY - from.y) / scale },
        photoSize,
      );
      setDraft(drag.current.box);
    },
    onLostPointerCapture() {
      if (drag.current?.box) onChange(drag.current.box);
      drag.current = undefined;
      setDraft(undefined);
    },
  });

  return (
    <g className="box-editor">
      <rect data-no-pan {...boxToRect(displayedBox)} {...getHandleProps(MOVE_HANDLE)} />
      {CORNERS.map((corner, index) => {
        const getCenter = (offset: number): { cx: number; cy: number } => ({
          cx: displayedBox.cx + corner.x * (displayedBox.w / 2 + offset / scale),
          cy: displayedBox.cy + corner.y * (displayedBox.h / 2 + offset / scale),
        });
        const cursor = corner.x === corner.y ? 'nwse-resize' : 'nesw-resize';
        return (
          <g key={index}>
            <circle {...getCenter(HANDLE.offset)} r={HANDLE.radius / scale} />
            <circle
              data-no-pan
              {...getCenter(HANDLE.offset * 1.5)}
              r={HANDLE.hitRadius / scale}
              cursor={cursor}
              {...getHandleProps(corner)}
            />
          </g>
        );
      })}
    </g>
  );
}
