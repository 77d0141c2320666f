import { Copy } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { VideoAnalysisStore } from '../../app/video-analysis-store.ts';
import { Dialog } from '../common/Dialog.tsx';
import { copyZonesToOtherVideos } from '../state/all-videos.ts';
import { useSession } from '../state/session.ts';

export function CopyZonesButton({ analysisStore, file }: { analysisStore: VideoAnalysisStore; file: File }): ReactNode {
  const session = useSession();
  const [isConfirming, setIsConfirming] = useState(false);
  const copyZones = (): void => {
    setIsConfirming(false);
    void copyZonesToOtherVideos(session, analysisStore, file);
  };
  return (
    <>
      <button onClick={() => setIsConfirming(true)}>
        <Copy /> Copy to the other videos
      </button>
      <Dialog title="Copy gates and zones" open={isConfirming} onOpenChange={setIsConfirming}>
        <p className="wrapping">
          Speck looks for this ground in the survey&rsquo;s other videos, and lays the gates and zones on it. They
          replace earlier copies, and any that have the same names.
        </p>
        <div className="row">
          <button onClick={() => setIsConfirming(false)}>Cancel</button>
          <button className="primary" onClick={copyZones}>
            Copy
          </button>
        </div>
      </Dialog>
    </>
  );
}
