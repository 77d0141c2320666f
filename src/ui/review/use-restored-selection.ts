import { startTransition, useEffect, useState } from 'react';
import { useSavedReviewSelection, useSelection } from '../state/selection.ts';

/**
 * Restores the selection from the screen's last unmount, so that a selection on another screen does not skip
 * higher-ranked objects. Returns true once it is restored.
 */
export function useRestoredSelection(): boolean {
  const [isRestored, setIsRestored] = useState(false);
  useEffect(() => {
    useSelection.setState(useSavedReviewSelection.getState());
    startTransition(() => setIsRestored(true));
    return () => {
      const { photoId, observationId } = useSelection.getState();
      useSavedReviewSelection.setState({ photoId, observationId });
    };
  }, []);
  return isRestored;
}
