import pLimit from 'p-limit';
import { useEffect, useEffectEvent, useMemo, useRef, useState } from 'react';
import { startCoverageWorker } from '../../app/map-workers.ts';
import { getErrorMessage } from '../../core/errors.ts';
import type { MapProjection } from '../../geo/map-projection.ts';
import { createCoverageRequest, type AreaCoverage } from '../../geolocation/coverage.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import type { DetectionFilter } from '../../survey/survey.ts';

export type CoverageState = { areas: AreaCoverage[]; projection: MapProjection } | { error: string } | undefined;

/** Computes the areas' coverage in a worker. It returns the previous result until the next is complete. */
export function useCoverage(map: SurveyMap | undefined, filter: DetectionFilter): CoverageState {
  const [state, setState] = useState<CoverageState>();
  const [runExclusive] = useState(() => pLimit(1));
  const client = useRef<ReturnType<typeof startCoverageWorker>>(undefined);
  useEffect(() => () => client.current?.terminate(new Error('useCoverage is unmounted.')), []);

  const request = useMemo(
    () => (map?.areaCounts.length ? createCoverageRequest(map, filter) : undefined),
    [map, filter],
  );
  const startJob = useEffectEvent(async () => {
    if (!map || !request) return setState(undefined);
    if (!client.current || client.current.terminationReason) client.current = startCoverageWorker();
    const worker = client.current;
    // The running job finishes, since otherwise none would while photos keep arriving.
    runExclusive.clearQueue();
    try {
      const areas = await runExclusive(() => worker.callService((service) => service.computeCoverage(request)));
      setState({ areas, projection: map.projection });
    } catch (error) {
      setState({ error: getErrorMessage(error) });
    }
  });
  // Most reviews change none of these.
  const changeKey =
    request && `${request.images.map(({ isPending }) => +isPending)} ${request.areas.map(({ id }) => id)}`;
  const flight = map?.flight;
  useEffect(() => void startJob(), [changeKey, flight]);
  return request && state;
}
