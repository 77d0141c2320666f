import { Download } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import type { SurveySession } from '../../app/survey-session.ts';
import { createShareFile, mergeTeamFile } from '../../app/team.ts';
import { splitIntoShares, type Share } from '../../results/shares.ts';
import { getSurveyObjects } from '../../results/survey-objects.ts';
import { updateSurvey } from '../../storage/surveys.ts';
import { SURVEY_EXTENSION } from '../../survey/file-kinds.ts';
import { Dialog } from '../common/Dialog.tsx';
import { downloadBlob } from '../common/download.ts';
import { formatCount } from '../common/format.ts';
import { runTask, showErrorToast, showUndoToast } from '../common/toasts.ts';
import { useSession } from '../state/session.ts';
import { useSurvey } from '../state/use-survey.ts';

const SHARE_COUNTS = [2, 3, 4, 5, 6, 8, 10, 12];
const MAX_NAME_LENGTH = 40;

async function mergeFiles(session: SurveySession, files: File[]): Promise<void> {
  for (const file of files) {
    await runTask(`Merging ${file.name}`, async (options) => {
      const { addedItemCount, undo } = await mergeTeamFile(session, file, options);
      showUndoToast(
        `Merged ${file.name}${addedItemCount > 0 ? `, which added ${formatCount(addedItemCount, 'file')}` : ''}.`,
        undo,
      );
    });
  }
  await runTask('Comparing verdicts', async () => {
    await session.objectLinker.updateLinks();
    const { survey, photos } = session.store.state.getState();
    const disputedCount = survey
      ? getSurveyObjects(photos, survey.filter).filter(({ isDisputed }) => isDisputed).length
      : 0;
    if (disputedCount > 0)
      showErrorToast(`The verdicts on ${formatCount(disputedCount, 'find')} disagree. See Disputed in Review.`);
  });
}

function ShareRow({ share, number }: { share: Share; number: number }): ReactNode {
  const session = useSession();
  const [name, setName] = useState('');
  const defaultName = `Reviewer ${number}`;
  const saveShare = (): Promise<void> =>
    runTask(`Saving share ${number}`, async (options) => {
      const file = await createShareFile(session, share, name.trim() || defaultName, options);
      downloadBlob(file, file.name);
    });
  return (
    <div className="share-row">
      <input
        aria-label={`Reviewer of share ${number}`}
        placeholder={defaultName}
        maxLength={MAX_NAME_LENGTH}
        value={name}
        onChange={({ target }) => setName(target.value)}
      />
      <small className="muted">
        {formatCount(share.photos.length, 'photo')}, {formatCount(share.unreviewedCount, 'hit')}
      </small>
      <button aria-label={`Save share ${number}`} onClick={() => void saveShare()}>
        <Download /> Save
      </button>
    </div>
  );
}

/** Sets the reviewer's name, splits the open survey into shares, and merges reviewers' files. */
export function TeamDialog({ onClose }: { onClose: () => void }): ReactNode {
  const session = useSession();
  const reviewerName = useSurvey((state) => state.survey?.reviewerName ?? '');
  // A snapshot, so that the shares are still a partition if the survey changes between two saves.
  const [{ photos, survey }] = useState(() => session.store.state.getState());
  const [shareCount, setShareCount] = useState(2);
  const fileInput = useRef<HTMLInputElement>(null);
  const shares = splitIntoShares(photos, survey!.filter, shareCount);
  const unprocessedCount = photos.filter(({ run }) => !run).length;
  return (
    <Dialog title="Review as a team" open onOpenChange={onClose}>
      <label className="field">
        Your name, for your verdicts
        <input
          maxLength={MAX_NAME_LENGTH}
          value={reviewerName}
          onChange={({ target }) =>
            void updateSurvey(session.store, { reviewerName: target.value }).catch(showErrorToast)
          }
        />
      </label>
      <section className="stack panel-section">
        <label className="field">
          <h3>Split into shares</h3>
          <select value={shareCount} onChange={({ target }) => setShareCount(Number(target.value))}>
            {SHARE_COUNTS.map((count) => (
              <option key={count}>{count}</option>
            ))}
          </select>
        </label>
        <p className="muted">
          Each reviewer drops a share on Speck, reviews it with no originals, and returns it with Save survey file.
        </p>
        {unprocessedCount > 0 && (
          <p className="notice">In no share: {formatCount(unprocessedCount, 'photo')} not searched yet.</p>
        )}
        {shares.map((share, index) => (
          <ShareRow key={index} share={share} number={index + 1} />
        ))}
      </section>
      <section className="stack panel-section">
        <h3>Merge</h3>
        <p className="muted">
          Add returned shares, or another drone's survey, to this survey. The order does not matter.
        </p>
        <button onClick={() => fileInput.current!.click()}>Merge survey files</button>
        <input
          ref={fileInput}
          type="file"
          accept={`${SURVEY_EXTENSION},.zip`}
          multiple
          hidden
          onChange={({ target }) => {
            void mergeFiles(session, [...target.files!]);
            onClose();
          }}
        />
      </section>
    </Dialog>
  );
}
