import { createContext, use } from 'react';
import { createStore, useStore, type StoreApi } from 'zustand';
import type { TrafficCounts } from '../../../counting/counts.ts';
import type { Zone } from '../../../counting/zones.ts';
import type { TrackTimestamp } from '../../../tracking/tracking-result.ts';

/** Props shared by the stage and the panel. */
export interface CountingProps {
  zones: Zone[];
  /** Undefined until there is a tracking result. */
  trafficCounts?: TrafficCounts;
  /** `update` is also applied to the stored zones, so that it does not revert another tab's change. */
  onZonesChange(update: (zones: Zone[]) => Zone[]): void;
}

/** Transient editor state, which is not persisted. */
export interface ZoneEditorState {
  drawingKind?: Zone['kind'];
  /** The uncommitted geometry during a drag. */
  draggedZone?: Zone;
  showsTrajectories: boolean;
  selectedTrackIndex?: number;
  /** The browsed crossings or tracks, and the current index. */
  browseState?: { title: string; timestamps: readonly TrackTimestamp[]; index: number };
}

export function createZoneEditorStore(): StoreApi<ZoneEditorState> {
  return createStore<ZoneEditorState>(() => ({ showsTrajectories: false }));
}

export const ZoneEditorContext = createContext(createZoneEditorStore());

export function useZoneEditor<Slice>(select: (editor: ZoneEditorState) => Slice): Slice {
  return useStore(use(ZoneEditorContext), select);
}

export function useUpdateZoneEditor(): (change: Partial<ZoneEditorState>) => void {
  return use(ZoneEditorContext).setState;
}

export function replaceZone(zones: readonly Zone[], replacement: Zone): Zone[] {
  return zones.map((zone) => (zone.id === replacement.id ? replacement : zone));
}
