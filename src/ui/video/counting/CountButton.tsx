import type { ReactNode } from 'react';
import type { Crossing } from '../../../counting/crossings.ts';
import { useUpdateZoneEditor } from './zone-editor.ts';

/** Shows the number of `crossings`, and browses them on click under the heading `title`. */
export function CountButton({ title, crossings }: { title: string; crossings: readonly Crossing[] }): ReactNode {
  const updateEditor = useUpdateZoneEditor();
  if (crossings.length === 0) return <span className="count muted">0</span>;
  return (
    <button
      className="count plain"
      aria-label={`${title}: ${crossings.length}`}
      title="Show these crossings"
      onClick={() =>
        updateEditor({ browseState: { title, timestamps: crossings.toSorted((a, b) => a.time - b.time), index: 0 } })
      }
    >
      {crossings.length.toLocaleString()}
    </button>
  );
}
