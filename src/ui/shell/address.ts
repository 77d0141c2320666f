import { flushSync } from 'react-dom';
import type { SurveySession } from '../../app/survey-session.ts';
import { SCREEN_NAMES, showScreen, useScreen, type ScreenName } from '../common/navigation.ts';
import { useSavedReviewSelection, useSelection } from '../state/selection.ts';

/** The page state in the URL fragment, which needs no routing on the host: `#review?survey=…&photo=…&hit=…`. */
interface Address {
  screen: ScreenName;
  survey?: string;
  photo?: string;
  hit?: string;
  video?: string;
  /** The reference video of the open traffic study. */
  study?: string;
}

/** Safari throws beyond 100 history writes in 10 seconds, which a held arrow key would reach. */
const SELECTION_DEBOUNCE_MILLISECONDS = 150;

function formatAddress({ screen, ...parameters }: Address): string {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  if (query) return `#${screen}?${query}`;
  return screen === 'photos' ? '' : `#${screen}`;
}

function parseAddress(hash: string): Address {
  const [name, query] = hash.slice(1).split('?');
  return {
    ...Object.fromEntries(new URLSearchParams(query)),
    screen: SCREEN_NAMES.find((each) => each === name) ?? 'photos',
  };
}

function getCurrentAddress({ store }: SurveySession): Address {
  const { screen } = useScreen.getState();
  const { photoId, observationId, videoId, studyVideoId } = useSelection.getState();
  const survey = store.state.getState().survey?.id;
  if (screen === 'video') return { screen, survey, video: videoId, study: studyVideoId };
  if (screen === 'photos' || screen === 'review' || screen === 'map')
    return { screen, survey, photo: photoId, hit: observationId };
  return { screen, survey };
}

/** A screen, a study, or a photo or a video on its own screen, is a history entry. A step through a review is not. */
function isNewEntry(previous: Address, next: Address): boolean {
  if (previous.screen !== next.screen || previous.study !== next.study) return true;
  const key = next.screen === 'photos' ? 'photo' : 'video';
  return previous.survey === next.survey && previous[key] !== undefined && previous[key] !== next[key];
}

function applyAddress({ screen, photo, hit, video, study }: Address): void {
  const selection = { photoId: photo, observationId: hit };
  if (screen === 'review') useSavedReviewSelection.setState(selection);
  // The Review screen saves the selection when it unmounts, so that must happen before the selection changes.
  flushSync(() => showScreen(screen));
  useSelection.setState(({ focusRequestCount }) =>
    screen === 'video'
      ? { videoId: video, studyVideoId: study }
      : { ...selection, focusRequestCount: focusRequestCount + 1 },
  );
}

/** Applies the page's address, then keeps the address and the page state in sync in both directions. */
export async function startAddressSync(session: SurveySession): Promise<void> {
  const { store } = session;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let pendingAddress: Address | undefined;

  const writeAddress = (address: Address | undefined): void => {
    pendingAddress = undefined;
    if (!address || formatAddress(address) === location.hash) return;
    const method = isNewEntry(parseAddress(location.hash), address) ? 'pushState' : 'replaceState';
    history[method]('visited', '', location.pathname + location.search + formatAddress(address));
  };
  const scheduleWrite = (): void => {
    const address = getCurrentAddress(session);
    if (pendingAddress && formatAddress(pendingAddress) === formatAddress(address)) return;
    clearTimeout(timer);
    if (address.screen === parseAddress(location.hash).screen) {
      pendingAddress = address;
      timer = setTimeout(() => writeAddress(pendingAddress), SELECTION_DEBOUNCE_MILLISECONDS);
    } else for (const each of [pendingAddress, address]) writeAddress(each);
  };
  /** Back and Forward never switch the survey, since that would stop its queue. */
  const readAddress = async (opensSurvey: boolean): Promise<void> => {
    const address = parseAddress(location.hash);
    clearTimeout(timer);
    pendingAddress = undefined;
    if (opensSurvey && address.survey) {
      await session.waitUntilLoaded();
      const { survey, surveys } = store.state.getState();
      if (survey?.id !== address.survey && surveys.some(({ id }) => id === address.survey))
        await store.loadSurvey(address.survey);
    }
    applyAddress(address);
  };

  await readAddress(true).catch(session.reportError);
  // An entry without state is an address that the user has entered.
  addEventListener('popstate', () => void readAddress(history.state === null).catch(session.reportError));
  // One action may update several stores, and gets one entry.
  for (const each of [useScreen, useSelection, store.state]) each.subscribe(() => queueMicrotask(scheduleWrite));
}
