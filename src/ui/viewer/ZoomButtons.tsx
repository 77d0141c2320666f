import { Maximize, Minus, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { ZOOM_STEP, type ZoomControls } from './use-zoom.ts';
import './viewer.css';

export function ZoomButtons({ zoom }: { zoom: ZoomControls }): ReactNode {
  return (
    <div className="zoom-buttons">
      <button aria-label="Zoom in" title="Zoom in (+)" onClick={() => zoom.zoomBy(ZOOM_STEP)}>
        <Plus />
      </button>
      <button aria-label="Zoom out" title="Zoom out (-)" onClick={() => zoom.zoomBy(1 / ZOOM_STEP)}>
        <Minus />
      </button>
      <button aria-label="Show all" title="Show all (0)" onClick={zoom.zoomToFit}>
        <Maximize />
      </button>
    </div>
  );
}
