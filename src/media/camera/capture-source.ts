import { cameraErrors } from './errors.ts';

/** Without `deviceId`, the rear camera is preferred. */
export type CaptureSource = { kind: 'camera'; deviceId?: string } | { kind: 'screen' };

/** The error code for each name of a DOMException. */
const ERROR_CODES: Record<
  CaptureSource['kind'],
  Record<string, 'camera-denied' | 'camera-missing' | 'camera-busy' | 'screen-denied'>
> = {
  camera: {
    NotAllowedError: 'camera-denied',
    NotFoundError: 'camera-missing',
    OverconstrainedError: 'camera-missing',
    NotReadableError: 'camera-busy',
    AbortError: 'camera-busy',
  },
  screen: { NotAllowedError: 'screen-denied' },
};

export function canShareScreen(): boolean {
  return 'getDisplayMedia' in navigator.mediaDevices;
}

/** Rejects with one of `cameraErrors`. */
export async function openCaptureSource(source: CaptureSource): Promise<MediaStream> {
  // The default resolution is 640 × 480, which is too low for a distant person.
  const formatConstraints = { width: { ideal: 1920 }, height: { ideal: 1080 }, frameRate: { ideal: 30 } };
  try {
    if (source.kind === 'screen') return await navigator.mediaDevices.getDisplayMedia({ video: true });
    const deviceConstraints = source.deviceId
      ? { deviceId: { exact: source.deviceId } }
      : { facingMode: 'environment' };
    return await navigator.mediaDevices.getUserMedia({ video: { ...formatConstraints, ...deviceConstraints } });
  } catch (cause) {
    const code = ERROR_CODES[source.kind][(cause as Error).name];
    throw cameraErrors.createError(code ?? 'start-failed', { cause });
  }
}

/** Browsers expose device IDs and labels only after permission is granted. */
export async function listCameras(): Promise<MediaDeviceInfo[]> {
  return (await navigator.mediaDevices.enumerateDevices()).filter(
    ({ kind, deviceId }) => kind === 'videoinput' && deviceId,
  );
}
