import { makeDisposable } from '../../core/disposable.ts';

const RGBA_COPY_OPTIONS: VideoFrameCopyToOptions = { format: 'RGBA' };

/** Whether `copyTo` returns the displayed image as RGBA. Safari ignores the requested format. */
function canCopyAsRgba(frame: VideoFrame & { rotation?: number; flip?: boolean }): boolean {
  const { format, visibleRect, displayWidth, displayHeight, rotation, flip } = frame;
  const isUntransformed =
    visibleRect!.width === displayWidth && visibleRect!.height === displayHeight && !rotation && !flip;
  return isUntransformed && format !== null && frame.allocationSize(RGBA_COPY_OPTIONS) > frame.allocationSize();
}

/** Returns the displayed frame. Prefers `copyTo`, because Chromium caches each drawn frame, up to 500 MB. */
export async function captureVideoFrame(video: HTMLVideoElement): Promise<ImageBitmap> {
  using frame = 'VideoFrame' in globalThis ? makeDisposable(new VideoFrame(video)) : undefined;
  if (!frame || !canCopyAsRgba(frame)) return await createImageBitmap(video);
  const pixels = new ImageData(frame.displayWidth, frame.displayHeight);
  await frame.copyTo(pixels.data, RGBA_COPY_OPTIONS);
  return await createImageBitmap(pixels);
}
