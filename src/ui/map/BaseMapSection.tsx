import { Globe, Layers, Scan, Trash2 } from 'lucide-react';
import { useState, type ReactNode, type SubmitEvent } from 'react';
import { getErrorMessage } from '../../core/errors.ts';
import { intersectRects } from '../../core/geometry.ts';
import type { BaseMap } from '../../geo/base-map.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import { Dialog } from '../common/Dialog.tsx';
import { FilePicker } from '../common/FilePickers.tsx';
import { ConfirmDialog } from '../common/PromptDialogs.tsx';
import { showErrorToast, showUndoToast } from '../common/toasts.ts';
import { addBaseMap, baseMapStore, importBaseMap, setBaseMapVisibility, useBaseMaps } from '../state/base-maps.ts';
import { showOnMap } from '../state/map-target.ts';
import { useSession } from '../state/session.ts';
import { getBaseMapRect } from './use-map-zoom.ts';

function TileAddressDialog(): ReactNode {
  const session = useSession();
  const [isOpen, setIsOpen] = useState(false);
  const [error, setError] = useState<string>();
  const onSubmit = (event: SubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    addBaseMap(session, String(new FormData(event.currentTarget).get('address'))).then(
      () => setIsOpen(false),
      (failure: unknown) => setError(getErrorMessage(failure)),
    );
  };
  const trigger = (
    <button>
      <Globe /> Online tiles
    </button>
  );
  return (
    <Dialog
      title="Online tiles"
      trigger={trigger}
      open={isOpen}
      onOpenChange={(open) => (setIsOpen(open), setError(undefined))}
    >
      <form className="stack" onSubmit={onSubmit}>
        <p>
          The server will learn which ground you look at, and its tiles need a connection. Photos and finds stay on this
          device.
        </p>
        <label className="stack">
          Tile address
          <input
            name="address"
            autoFocus
            inputMode="url"
            spellCheck={false}
            placeholder="https://example.org/{z}/{x}/{y}.png"
          />
        </label>
        {error && (
          <p className="notice error" role="alert">
            {error}
          </p>
        )}
        <button className="primary">Use these tiles</button>
      </form>
    </Dialog>
  );
}

function describeProblem(baseMap: BaseMap, hasFailed: boolean, map: SurveyMap | undefined): string | undefined {
  if (!baseMap.isVisible) return;
  if (hasFailed)
    return baseMap.source.kind === 'online'
      ? 'Tiles did not load. Check the connection and the address. The server must allow other sites (CORS).'
      : 'Some of it cannot be read.';
  if (!baseMap.bounds || !map?.footprints.length) return;
  const rect = getBaseMapRect(baseMap, map.projection);
  const overlaps = map.footprints.map(({ bounds }) =>
    intersectRects(rect, { ...bounds, width: bounds.width + 1, height: bounds.height + 1 }),
  );
  if (!overlaps.some(({ width, height }) => width * height > 0)) return 'It does not cover these pictures.';
}

export function BaseMapSection({ map }: { map?: SurveyMap }): ReactNode {
  const session = useSession();
  const { baseMaps = [], failedNames } = useBaseMaps();
  const [removedName, setRemovedName] = useState<string>();
  return (
    <section className="stack panel-section" aria-label="Base maps">
      <h3>Base maps</h3>
      {baseMaps.length === 0 && (
        <small className="muted">A PMTiles file or a GeoTIFF sheet stays on this device, and needs no signal.</small>
      )}
      {baseMaps.map((baseMap) => {
        const { name, bounds, isVisible } = baseMap;
        const problem = describeProblem(baseMap, failedNames.includes(name), map);
        return (
          <div key={name} className="area" role="group" aria-label={name}>
            <label className="base-map-name" title={name}>
              <input
                type="checkbox"
                checked={isVisible}
                onChange={({ target }) => setBaseMapVisibility(name, target.checked).catch(showErrorToast)}
              />
              <span className="item-name">{name.replace(/^https:\/\//, '')}</span>
            </label>
            {map && bounds && (
              <button
                className="plain"
                aria-label="Show all of it"
                title="Show all of it"
                onClick={() => showOnMap({ bounds })}
              >
                <Scan />
              </button>
            )}
            <button className="plain" aria-label="Remove" title="Remove" onClick={() => setRemovedName(name)}>
              <Trash2 />
            </button>
            {problem && <small className="position-warning">{problem}</small>}
          </div>
        );
      })}
      <div className="row">
        <FilePicker
          onPick={async (picked) => {
            for (const { file } of picked) await importBaseMap(session, file);
          }}
        >
          <Layers /> Add base map
        </FilePicker>
        <TileAddressDialog />
      </div>
      {removedName && (
        <ConfirmDialog
          title="Remove base map"
          onConfirm={async () => {
            const removed = baseMaps.find(({ name }) => name === removedName);
            await baseMapStore.removeBaseMap(removedName);
            if (removed) showUndoToast(`Removed ${removedName}.`, () => baseMapStore.saveBaseMap(removed));
          }}
          onClose={() => setRemovedName(undefined)}
        >
          “{removedName}” will leave the maps of all surveys on this device.
        </ConfirmDialog>
      )}
    </section>
  );
}
