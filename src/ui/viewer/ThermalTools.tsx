import { Contrast, Thermometer } from 'lucide-react';
import { Popover } from 'radix-ui';
import { useEffect, useState, type ReactNode } from 'react';
import { useStore, type StoreApi } from 'zustand';
import type { ImageHandle } from '../../app/image-handle.ts';
import type { Point } from '../../core/geometry.ts';
import { DEFAULT_CONTRAST_STOPS, MAX_CONTRAST_STOP, type ThermalScale } from '../../ranking/thermal-image.ts';
import { formatTemperature } from '../common/format.ts';
import { useContrastStops } from './use-contrast.ts';

const SLIDER_LABELS = { black: 'Black at', white: 'White at' };

function formatValue(value: number, unit: ThermalScale['unit']): string {
  return unit === 'celsius'
    ? formatTemperature(value)
    : value.toLocaleString(undefined, { maximumSignificantDigits: value < 1000 ? 3 : 5 });
}

/** Chooses the values of a thermal photo that are shown as black and as white. */
export function ContrastButton({ scale }: { scale: ThermalScale }): ReactNode {
  const { stops } = useContrastStops();
  const current = stops ?? DEFAULT_CONTRAST_STOPS;
  return (
    <Popover.Root>
      <Popover.Trigger data-active={stops !== undefined}>
        <Contrast /> Contrast
      </Popover.Trigger>
      <Popover.Content
        className="contrast-panel stack"
        aria-label="Contrast"
        align="start"
        sideOffset={4}
        collisionPadding={10}
      >
        {(['black', 'white'] as const).map((end) => (
          <label key={end}>
            <span className="field">
              {SLIDER_LABELS[end]} <b aria-hidden>{formatValue(scale.stops[current[end]]!, scale.unit)}</b>
            </span>
            <input
              type="range"
              max={MAX_CONTRAST_STOP}
              value={current[end]}
              aria-valuetext={formatValue(scale.stops[current[end]]!, scale.unit)}
              onChange={({ target }) =>
                useContrastStops.setState({ stops: { ...current, [end]: target.valueAsNumber } })
              }
            />
          </label>
        ))}
        {scale.unit !== 'celsius' && <small className="muted">This file gives no temperature scale.</small>}
        <div className="row">
          <button onClick={() => useContrastStops.setState({ stops: { black: current.white, white: current.black } })}>
            Invert
          </button>
          <button aria-disabled={!stops} onClick={() => useContrastStops.setState({ stops: undefined })}>
            Reset
          </button>
        </div>
      </Popover.Content>
    </Popover.Root>
  );
}

/** Shows the temperature of the pixel under the pointer. The scale of `image` must be in °C. */
export function PointerTemperature({
  image,
  pointer,
}: {
  image: ImageHandle;
  pointer: StoreApi<{ point?: Point }>;
}): ReactNode {
  const { x = -1, y = -1 } = useStore(pointer).point ?? {};
  const isInside = x >= 0 && y >= 0 && x < image.size.width && y < image.size.height;
  const [celsius, setCelsius] = useState(NaN);
  useEffect(() => {
    // The worker answers in order, so the last answer is for the last point.
    if (isInside) image.readThermalValue({ x, y }).then(setCelsius, () => setCelsius(NaN));
  }, [image, isInside, x, y]);
  return (
    <span className="button pointer-temperature" title="Temperature under the pointer">
      <Thermometer /> {isInside && !Number.isNaN(celsius) ? formatTemperature(celsius) : '–'}
    </span>
  );
}
