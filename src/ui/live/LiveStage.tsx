import { useMemo, type ReactNode } from 'react';
import { useStore } from 'zustand';
import type { LiveSession } from '../../app/live-session.ts';
import { MaskLayer, type MaskEditor } from '../survey/OverlayMasks.tsx';
import { MediaSurface } from '../viewer/MediaSurface.tsx';
import { Viewer } from '../viewer/Viewer.tsx';
import { getLiveAnnotations } from './annotations.ts';
import { useLiveState } from './live-state.ts';

export function LiveStage({ session, maskEditor }: { session: LiveSession; maskEditor: MaskEditor }): ReactNode {
  const { size, result, presentedAt } = useStore(session.store);
  const filter = useLiveState((state) => state.filter);
  const annotations = useMemo(
    () => (result ? getLiveAnnotations(result, filter, presentedAt) : []),
    [result, filter, presentedAt],
  );
  return (
    <div className="stage">
      {size?.width ? (
        <Viewer
          size={size}
          label="Live picture"
          annotations={annotations}
          overlay={({ scale }) => <MaskLayer editor={maskEditor} size={size} scale={scale} />}
          backdrop={(view) => (
            <>
              <MediaSurface element={session.video} size={size} view={view} />
              {!result && <p className="stage-note">Not searching yet: the model is starting</p>}
            </>
          )}
        />
      ) : (
        <p className="empty-state" role="status">
          Waiting for the picture. If the browser asks, allow it.
        </p>
      )}
    </div>
  );
}
