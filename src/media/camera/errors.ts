import { defineErrors } from '../../core/errors.ts';

export const cameraErrors = defineErrors('camera', {
  'camera-denied':
    "Speck is not allowed to use the camera. Allow it in the site's settings, beside the address bar, and in your system's privacy settings, then try again.",
  'camera-missing':
    'No camera was found. Plug in a webcam or a capture stick and try again, or share a screen instead.',
  'camera-busy':
    'The camera is busy or did not start. Close any other app or tab that uses it, or plug it in again, then try again.',
  'camera-ended': 'The camera was unplugged or switched off. Connect it again, then start it.',
  'screen-denied':
    "No screen was shared. Try again and choose one. If there was nothing to choose, allow screen recording in your system's privacy settings.",
  'screen-ended': 'Screen sharing has ended. Share a screen again to go on.',
  'start-failed': ({ cause }: { cause: string }) => `The picture could not be started. (${cause})`,
});
