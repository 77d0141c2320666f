import { useEffect, useState } from 'react';
import { openImage, type ImageHandle } from '../../app/image-handle.ts';
import { getErrorMessage } from '../../core/errors.ts';
import type { ColorBands } from '../../core/raster.ts';

/** Opens `file` for the lifetime of the component. Both fields are undefined while it loads. */
export function useImage(file: Blob | undefined, bands?: ColorBands): { image?: ImageHandle; error?: string } {
  const [state, setState] = useState<{ file?: Blob; image?: ImageHandle; error?: string }>({});
  const [red, green, blue] = bands ?? [];
  useEffect(() => {
    if (!file) return;
    const controller = new AbortController();
    const pendingImage = openImage(file, controller.signal, red === undefined ? undefined : [red, green!, blue!]);
    pendingImage.then(
      (image) => setState({ file, image }),
      (error: unknown) => controller.signal.aborted || setState({ file, error: getErrorMessage(error) }),
    );
    return () => {
      controller.abort();
      setState({});
      pendingImage.then(
        (image) => image.close(),
        () => undefined,
      );
    };
  }, [file, red, green, blue]);
  return state.file === file ? state : {};
}
