import { Pentagon, Slash, Spline } from 'lucide-react';
import type { ReactNode } from 'react';
import { useUpdateZoneEditor, useZoneEditor } from './zone-editor.ts';

export function DrawTools(): ReactNode {
  const drawingKind = useZoneEditor((editor) => editor.drawingKind);
  const showsTrajectories = useZoneEditor((editor) => editor.showsTrajectories);
  const updateEditor = useUpdateZoneEditor();
  return (
    <div className="draw-tools">
      {(['gate', 'zone'] as const).map((kind) => (
        <button
          key={kind}
          aria-pressed={drawingKind === kind}
          onClick={() =>
            updateEditor({
              drawingKind: drawingKind === kind ? undefined : kind,
              browseState: undefined,
              selectedTrackIndex: undefined,
            })
          }
        >
          {kind === 'gate' ? <Slash /> : <Pentagon />} Draw {kind}
        </button>
      ))}
      <button
        aria-pressed={showsTrajectories}
        title="Show the way that each object took"
        onClick={() => updateEditor({ showsTrajectories: !showsTrajectories })}
      >
        <Spline /> Paths
      </button>
    </div>
  );
}
