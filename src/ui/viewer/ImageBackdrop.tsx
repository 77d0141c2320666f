import { useEffect, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import type { ImageHandle } from '../../app/image-handle.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { getLongSide, intersectRects, scaleSize, sizeToRect, type Rect, type Size } from '../../core/geometry.ts';
import { screenToContent, type ViewTransform } from '../../core/viewport.ts';
import type { ContrastRange } from '../../ranking/thermal-image.ts';
import { useObjectUrl } from '../common/use-object-url.ts';
import { getPlacementStyle } from './use-zoom.ts';

interface ImageBackdropProps {
  size: Size;
  view: ViewTransform;
  viewportSize: Size;
  image?: ImageHandle;
  /** Shown while `image` loads, or if it is unavailable. */
  preview?: Blob;
  /** Renders a thermal image's values in gray. Keep its identity stable. */
  contrast?: ContrastRange;
}

const OVERVIEW_LONG_SIDE = 1600;
const DETAIL_DEBOUNCE_MILLISECONDS = 90;
const MAX_DETAIL_PIXELS = 9e6;

interface WindowLayerProps extends Rect {
  image: ImageHandle;
  scale: number;
  view: ViewTransform;
  delay: number;
  contrast?: ContrastRange;
}

/** Renders a window of the image. The previous window stays visible until the next is decoded. */
function WindowLayer({ image, x, y, width, height, scale, view, delay, contrast }: WindowLayerProps): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [rendered, setRendered] = useState<{ window: Rect; bitmap: ImageBitmap }>();
  const [error, setError] = useState<string>();
  useEffect(() => {
    let isActive = true;
    const window = { x, y, width, height };
    const timer = setTimeout(() => {
      image.renderWindow(window, scaleSize(window, scale), contrast).then(
        (bitmap) => (isActive ? (setRendered({ window, bitmap }), setError(undefined)) : bitmap.close()),
        (failure: unknown) => isActive && setError(getErrorMessage(failure)),
      );
    }, delay);
    return () => {
      isActive = false;
      clearTimeout(timer);
    };
  }, [image, x, y, width, height, scale, delay, contrast]);
  useLayoutEffect(() => {
    if (!rendered) return;
    Object.assign(canvas.current!, { width: rendered.bitmap.width, height: rendered.bitmap.height });
    canvas.current!.getContext('bitmaprenderer')!.transferFromImageBitmap(rendered.bitmap);
  }, [rendered]);
  return (
    <>
      <canvas ref={canvas} style={rendered && getPlacementStyle(rendered.window, view)} hidden={!rendered} />
      {error && (
        <p className="notice error viewer-error" role="alert">
          This part of the picture cannot be shown. {error}
        </p>
      )}
    </>
  );
}

/** Renders an overview of the image, overlaid with the visible window at device resolution. */
export function ImageBackdrop({ size, view, viewportSize, image, preview, contrast }: ImageBackdropProps): ReactNode {
  const previewUrl = useObjectUrl(preview);
  const overviewScale = Math.min(1, OVERVIEW_LONG_SIDE / getLongSide(size));
  const corner = screenToContent({ x: 0, y: 0 }, view);
  const visible = intersectRects(sizeToRect(size), {
    x: Math.floor(corner.x),
    y: Math.floor(corner.y),
    width: Math.ceil(viewportSize.width / view.scale) + 1,
    height: Math.ceil(viewportSize.height / view.scale) + 1,
  });
  const area = visible.width * visible.height;
  const detailScale = Math.min(1, view.scale * devicePixelRatio, Math.sqrt(MAX_DETAIL_PIXELS / area));
  return (
    <>
      {previewUrl && (
        <img src={previewUrl} alt="" draggable={false} style={getPlacementStyle(sizeToRect(size), view)} />
      )}
      {image && <WindowLayer {...{ image, view, contrast }} {...sizeToRect(size)} scale={overviewScale} delay={0} />}
      {image && area > 1 && detailScale > overviewScale && (
        <WindowLayer
          {...{ image, view, contrast }}
          {...visible}
          scale={detailScale}
          delay={DETAIL_DEBOUNCE_MILLISECONDS}
        />
      )}
    </>
  );
}
