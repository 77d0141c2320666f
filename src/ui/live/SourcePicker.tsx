import { useEffect, useState, type ReactNode } from 'react';
import { canShareScreen, listCameras, type CaptureSource } from '../../media/camera/capture-source.ts';

const SCREEN_VALUE = 'screen';

interface SourcePickerProps {
  /** The active source. */
  source?: CaptureSource;
  onPick(source: CaptureSource): void;
}

/** Renders nothing if no camera is enumerated. */
export function SourcePicker({ source, onPick }: SourcePickerProps): ReactNode {
  const [cameras, setCameras] = useState<MediaDeviceInfo[]>([]);
  const value = source?.kind === 'screen' ? SCREEN_VALUE : (source?.deviceId ?? '');
  useEffect(() => {
    const refreshCameras = (): void => void listCameras().then(setCameras);
    refreshCameras();
    navigator.mediaDevices.addEventListener('devicechange', refreshCameras);
    return () => navigator.mediaDevices.removeEventListener('devicechange', refreshCameras);
  }, [value]);
  if (cameras.length === 0) return null;
  return (
    <label className="field live-source">
      Source
      <select
        value={value}
        onChange={({ target }) =>
          onPick(target.value === SCREEN_VALUE ? { kind: 'screen' } : { kind: 'camera', deviceId: target.value })
        }
      >
        {value === '' && <option value="">Choose…</option>}
        {cameras.map(({ deviceId, label }, index) => (
          <option key={deviceId} value={deviceId}>
            {label || `Camera ${index + 1}`}
          </option>
        ))}
        {canShareScreen() && <option value={SCREEN_VALUE}>A shared screen</option>}
      </select>
    </label>
  );
}
