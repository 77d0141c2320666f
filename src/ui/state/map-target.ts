import { create } from 'zustand';
import type { BaseMap } from '../../geo/base-map.ts';
import { showScreen } from '../common/navigation.ts';

/** The pending zoom target of the map. */
export const useMapTarget = create<{ observationId?: string; areaId?: string; bounds?: BaseMap['bounds'] }>(() => ({}));

export function showOnMap(target: ReturnType<typeof useMapTarget.getState>): void {
  useMapTarget.setState(target, true);
  showScreen('map');
}
