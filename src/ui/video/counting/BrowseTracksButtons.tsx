import { ScanSearch } from 'lucide-react';
import type { ReactNode } from 'react';
import { getTrackClassIndex, type TrafficCounts } from '../../../counting/counts.ts';
import { sortTracksByConfidence } from '../../../tracking/tracking-result.ts';
import { useUpdateZoneEditor } from './zone-editor.ts';

/** One button per non-empty class group, which steps through its tracks by descending confidence. */
export function BrowseTracksButtons({
  trafficCounts: { trackingResult, trackIndices },
}: {
  trafficCounts: TrafficCounts;
}): ReactNode {
  const updateEditor = useUpdateZoneEditor();
  const { groups, classes } = trackingResult.model;
  return groups.map(({ name, label }) => {
    const groupTrackIndices = trackIndices.filter(
      (trackIndex) => classes[getTrackClassIndex(trackingResult, trackIndex)]!.group === name,
    );
    const startBrowsing = (): void =>
      updateEditor({
        browseState: { title: label, timestamps: sortTracksByConfidence(trackingResult, groupTrackIndices), index: 0 },
      });
    return (
      groupTrackIndices.length > 0 && (
        <button key={name} onClick={startBrowsing}>
          <ScanSearch /> Step through {label}
        </button>
      )
    );
  });
}
