import { create } from 'zustand';
import type { GeoLocation } from '../../geo/georeference.ts';

export interface DevicePosition extends GeoLocation {
  /** In meters. */
  accuracy: number;
}

interface DevicePositionState {
  isEnabled: boolean;
  position?: DevicePosition;
  /** For the user. */
  error?: string;
}

/** It is never stored or exported. */
export const useDevicePosition = create<DevicePositionState>(() => ({ isEnabled: false }));

/** Returns a function that stops watching. A position is dropped when it is lost, so no course starts from a stale one. */
export function watchDevicePosition(): () => void {
  const watchId = navigator.geolocation.watchPosition(
    ({ coords: { latitude, longitude, accuracy } }) =>
      useDevicePosition.setState({ position: { latitude, longitude, accuracy }, error: undefined }),
    ({ code, PERMISSION_DENIED }) => {
      const error =
        code === PERMISSION_DENIED
          ? 'The browser may not use your location. Allow it in the settings of this site.'
          : 'This device cannot find its position.';
      useDevicePosition.setState({ position: undefined, error });
    },
    { enableHighAccuracy: true },
  );
  return () => {
    navigator.geolocation.clearWatch(watchId);
    useDevicePosition.setState({ position: undefined, error: undefined });
  };
}
