import type { DexieOptions } from 'dexie';
import '../core/disposable.ts';
import { toErrorRecord } from '../core/errors.ts';
import { createStore } from '../core/store.ts';
import type { Photo, Survey, Video } from '../survey/survey.ts';
import { codecs } from './codecs/index.ts';
import { createDatabase, selectRows, type SurveyDatabase } from './database.ts';
import { storageErrors } from './errors.ts';
import { probeBlobSupport } from './image-rows.ts';
import { createModelDatabase, type ModelDatabase } from './models.ts';
import { OriginalFiles } from './originals.ts';

export interface SurveyState {
  /** False until the database has been read. */
  isLoaded: boolean;
  /** All stored surveys, most recently opened first. */
  surveys: Survey[];
  /** The open survey. Undefined until the first file is added. */
  survey?: Survey;
  photos: Photo[];
  videos: Video[];
}

export interface SurveyStoreOptions {
  /** Prefixes the names of databases and channels. Stores with the same one share their data, as tabs do. */
  namespace: string;
  /** Replaces the global IndexedDB implementation. */
  indexedDb?: Pick<DexieOptions, 'indexedDB' | 'IDBKeyRange'>;
  /** Resolves to the unused quota, which limits the cache of originals. */
  getFreeBytes(): Promise<number>;
}

/** The records to reload. Without `itemIds`, only the survey's own record changed. */
interface Change {
  surveyId: string;
  itemIds?: string[];
}

/** Above this many items, one query for the whole survey is faster than one for each item. */
const MAX_ITEM_QUERY_COUNT = 200;

function listSurveys(database: SurveyDatabase): Promise<Survey[]> {
  return database.surveys.toArray((rows) =>
    rows.map((row) => codecs.surveyCodec.decode(row)).sort((a, b) => b.openedAt - a.openedAt),
  );
}

async function readItems(database: SurveyDatabase, ...prefix: string[]): Promise<(Photo | Video)[]> {
  const [items, runs, reviews, links] = await Promise.all([
    selectRows(database.items, ...prefix).toArray(),
    selectRows(database.runs, ...prefix).toArray(),
    selectRows(database.decisions, ...prefix).toArray(),
    selectRows(database.objectLinks, ...prefix).toArray(),
  ]);
  const runsByItemId = new Map(runs.map(({ itemId, run }) => [itemId, run]));
  const reviewsByItemId = Map.groupBy(reviews, ({ itemId }) => itemId);
  const linksByItemId = new Map(links.map((row) => [row.itemId, row.links]));
  return items.map((row) => {
    const item = codecs.itemCodec.decode(row.item);
    if (item.kind === 'video') return item;
    const run = codecs.runCodec.optional().safeDecode(runsByItemId.get(item.id));
    const reviews = (reviewsByItemId.get(item.id) ?? []).map(({ decision }) => codecs.reviewCodec.decode(decision));
    // A corrupt run fails only its own photo, which can be rerun.
    const isCorrupt = !run.success && item.state !== 'waiting';
    const failure = isCorrupt && {
      state: 'failed' as const,
      error: toErrorRecord(storageErrors.createError('damaged-run')),
    };
    const objectLinks = codecs.objectLinksCodec.safeParse(linksByItemId.get(item.id)).data;
    return { ...item, ...failure, run: run.data, reviews, objectLinks };
  });
}

function groupItemsByKind(items: (Photo | Video)[]): Pick<SurveyState, 'photos' | 'videos'> {
  items.sort((a, b) => a.order - b.order);
  return {
    photos: items.filter((item) => item.kind === 'photo'),
    videos: items.filter((item) => item.kind === 'video'),
  };
}

/** The databases and an in-memory mirror of the open survey. The other files of `storage` write through it. */
export class SurveyStore implements Disposable {
  readonly database: SurveyDatabase;
  readonly modelDatabase: ModelDatabase;
  readonly originals: OriginalFiles;
  /** Only `storage` writes it. */
  readonly state = createStore<SurveyState>({ isLoaded: false, surveys: [], photos: [], videos: [] });
  readonly #namespace: string;
  readonly #channels: BroadcastChannel[] = [];
  #blobSupport?: Promise<boolean>;
  #optimisticUpdateCount = 0;
  /** Makes the other tabs reload a change that has been written. */
  readonly broadcastChange: (change: Change) => void;

  constructor({ namespace, indexedDb = {}, getFreeBytes }: SurveyStoreOptions) {
    this.#namespace = namespace;
    this.database = createDatabase(`${namespace}-surveys`, indexedDb);
    this.modelDatabase = createModelDatabase(`${namespace}-models`, indexedDb);
    this.broadcastChange = this.openChannel<Change>('surveys', (change) => void this.reloadChange(change));
    this.originals = new OriginalFiles(this, getFreeBytes);
  }

  /** Subscribes to the other tabs' messages on `topic`. Returns the function that posts one to them. */
  openChannel<Message>(topic: string, onMessage: (message: Message) => void): (message: Message) => void {
    const channel = new BroadcastChannel(`${this.#namespace}-${topic}`);
    channel.onmessage = ({ data }: MessageEvent<Message>) => onMessage(data);
    this.#channels.push(channel);
    return (message) => void (this.#channels.includes(channel) && channel.postMessage(message));
  }

  supportsBlobs(): Promise<boolean> {
    return (this.#blobSupport ??= probeBlobSupport(this.database));
  }

  getOpenSurveyId(): string {
    const { survey } = this.state.getState();
    if (!survey) throw storageErrors.createError('no-open-survey');
    return survey.id;
  }

  /** Reloads a change that has been written, in this tab and the others. */
  async publishChange(change: Change): Promise<void> {
    this.broadcastChange(change);
    await this.reloadChange(change);
  }

  /** Applies an edit to the mirror before it is written. */
  applyOptimisticUpdate(edit: (state: SurveyState) => Partial<SurveyState>): void {
    this.#optimisticUpdateCount++;
    this.state.setState(edit);
  }

  /** Mirrors the survey `id`, or the most recently opened one if `id` is absent or deleted. */
  async loadSurvey(id?: string): Promise<void> {
    const state = await this.#runReadTransaction(async () => {
      const surveys = await listSurveys(this.database);
      const survey = surveys.find((each) => each.id === id) ?? surveys[0];
      return { surveys, survey, ...groupItemsByKind(survey ? await readItems(this.database, survey.id) : []) };
    });
    this.state.setState({ ...state, isLoaded: true });
  }

  async reloadChange({ surveyId, itemIds }: Change): Promise<void> {
    if (!itemIds) return this.#reloadSurveys();
    const staleIds = new Set(itemIds);
    if (staleIds.size === 0 || this.state.getState().survey?.id !== surveyId) return;
    const items = await this.#runReadTransaction(async () =>
      staleIds.size > MAX_ITEM_QUERY_COUNT
        ? readItems(this.database, surveyId)
        : (await Promise.all([...staleIds].map((id) => readItems(this.database, surveyId, id)))).flat(),
    );
    const { survey, photos, videos } = this.state.getState();
    if (survey?.id !== surveyId) return;
    // Caches are keyed by the identity of a run.
    const runsById = new Map(photos.map(({ run }) => [run?.id, run]));
    const changed = items
      .filter(({ id }) => staleIds.has(id))
      .map((item) => (item.kind === 'photo' ? { ...item, run: runsById.get(item.run?.id) ?? item.run } : item));
    const unchanged = [...photos, ...videos].filter(({ id }) => !staleIds.has(id));
    this.state.setState(groupItemsByKind([...unchanged, ...changed]));
  }

  [Symbol.dispose](): void {
    for (const channel of this.#channels.splice(0)) channel.close();
    this.database.close();
    this.modelDatabase.close();
  }

  /** Repeats `query` if an optimistic update was applied meanwhile, which its result would revert. */
  async #runReadTransaction<Result>(query: () => Promise<Result>): Promise<Result> {
    const updateCount = this.#optimisticUpdateCount;
    const result = await this.database.transaction(
      'r',
      ['surveys', 'items', 'runs', 'decisions', 'objectLinks'],
      query,
    );
    return this.#optimisticUpdateCount === updateCount ? result : this.#runReadTransaction(query);
  }

  async #reloadSurveys(): Promise<void> {
    const surveys = await this.#runReadTransaction(() => listSurveys(this.database));
    const previous = this.state.getState().survey;
    const survey = surveys.find(({ id }) => id === previous?.id);
    if (!survey) return this.loadSurvey();
    // Caches are keyed by the identities of the filter and the map settings.
    if (JSON.stringify(survey.filter) === JSON.stringify(previous!.filter)) survey.filter = previous!.filter;
    if (JSON.stringify(survey.mapSettings) === JSON.stringify(previous!.mapSettings))
      survey.mapSettings = previous!.mapSettings;
    this.state.setState({ surveys, survey });
  }
}
