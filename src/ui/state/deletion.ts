import type { SurveySession } from '../../app/survey-session.ts';
import { DELETION_EXPIRY_MILLISECONDS, purgeExpiredDeletions, type UndoDeletion } from '../../storage/deletion.ts';
import { showUndoToast } from '../common/toasts.ts';

/** Awaits `deletion`, shows `message` with an Undo button, and schedules the purge. */
export async function offerUndo(
  session: SurveySession,
  message: string,
  deletion: Promise<UndoDeletion>,
): Promise<void> {
  showUndoToast(message, await deletion);
  const purge = (): void => void purgeExpiredDeletions(session.store).catch(session.reportError);
  setTimeout(purge, DELETION_EXPIRY_MILLISECONDS);
}
