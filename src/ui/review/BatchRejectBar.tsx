import { CopyX } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import type { SurveyObject } from '../../results/survey-objects.ts';
import { useIsStable } from '../common/repeat-guard.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useShortcuts } from '../common/use-shortcuts.ts';
import { useSession } from '../state/session.ts';

interface BatchRejectBarProps {
  /** The objects whose crops are in the viewport. */
  visibleObjects: readonly SurveyObject[];
  markedIds: ReadonlySet<string>;
  onReview: () => void;
}

/** How long the same crops must have been displayed before they can be rejected together. */
const MIN_DISPLAY_MILLISECONDS = 1000;

/** Rejects the visible objects in one undo step, and gives the marked ones among them the status `maybe`. */
export function BatchRejectBar({ visibleObjects, markedIds, onReview }: BatchRejectBarProps): ReactNode {
  const { reviews, crops, store } = useSession();
  const contentKey = visibleObjects.map(({ observation }) => observation.id).join();
  const [loadedKey, setLoadedKey] = useState<string>();
  useEffect(() => {
    let isCurrent = true;
    const { photos } = store.state.getState();
    const loads = visibleObjects.map(({ observation }) => {
      const photo = photos.find(({ id }) => id === observation.photoId);
      return Promise.resolve(photo?.run && crops.loadCrop(photo, observation));
    });
    Promise.all(loads).then(() => isCurrent && setLoadedKey(contentKey), showErrorToast);
    return () => void (isCurrent = false);
  }, [crops, store, visibleObjects, contentKey]);
  const acceptsInput = useIsStable(
    contentKey && loadedKey === contentKey ? contentKey : undefined,
    MIN_DISPLAY_MILLISECONDS,
  );

  const markedCount = visibleObjects.filter(({ id }) => markedIds.has(id)).length;
  const rejectUnmarked = (): void => {
    if (!acceptsInput) return;
    void reviews.updateReviews(
      visibleObjects.map(({ id, observation }) => ({
        observation,
        changes: { reviewStatus: markedIds.has(id) ? 'maybe' : 'rejected' },
      })),
    );
    onReview();
  };
  useShortcuts({ r: rejectUnmarked });
  return (
    <div className="toolbar batch-reject">
      <span className="muted">
        {markedCount > 0 ? `${markedCount} marked will go to Maybe` : 'Mark any to keep'}{' '}
        {markedCount === 0 && <kbd aria-hidden>K</kbd>}
      </span>
      <button className="danger" aria-disabled={!acceptsInput} aria-keyshortcuts="R" onClick={rejectUnmarked}>
        <CopyX /> Reject {visibleObjects.length - markedCount} on screen <kbd aria-hidden>R</kbd>
      </button>
    </div>
  );
}
