import { useEffect, useMemo, useState } from 'react';
import { create } from 'zustand';
import type { ImageHandle } from '../../app/image-handle.ts';
import type { ContrastRange, ThermalScale } from '../../ranking/thermal-image.ts';

/** The slider stops of the page's contrast setting. They are relative to each photo's values, so one suits a flight. */
export const useContrastStops = create<{ stops?: ContrastRange }>(() => ({}));

/** Returns the scale of a thermal `image`, and the range to render it with unless the camera's own is in use. */
export function useContrast(image: ImageHandle | undefined): { scale?: ThermalScale; contrast?: ContrastRange } {
  const [loaded, setLoaded] = useState<{ image: ImageHandle; scale?: ThermalScale }>();
  useEffect(() => {
    // The backdrop reports an image that cannot be read.
    image?.loadThermalScale().then(
      (scale) => setLoaded({ image, scale }),
      () => undefined,
    );
  }, [image]);
  const scale = loaded?.image === image ? loaded?.scale : undefined;
  const { stops } = useContrastStops();
  return useMemo(
    () => ({
      scale,
      contrast: scale && stops && { black: scale.stops[stops.black]!, white: scale.stops[stops.white]! },
    }),
    [scale, stops],
  );
}
