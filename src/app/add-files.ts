import pLimit from 'p-limit';
import { splitExtension, UniquePathAllocator } from '../core/paths.ts';
import { formatPageFingerprint, parseFingerprint } from '../core/tiff-page.ts';
import type { Sidecars } from '../geo/georeference.ts';
import { readSidecars } from '../media/metadata/sidecars.ts';
import { codecs } from '../storage/codecs/index.ts';
import { runWriteTransaction, selectRows } from '../storage/database.ts';
import { storageErrors } from '../storage/errors.ts';
import { computeFingerprint } from '../storage/fingerprint.ts';
import type { InputFile } from '../storage/originals.ts';
import type { SurveyStore } from '../storage/survey-store.ts';
import { createSurvey, openSurvey } from '../storage/surveys.ts';
import { findRawFilesWithJpeg, getFileKind, getRawFormat, type FileKind } from '../survey/file-kinds.ts';
import { generateId, type PhotoItem, type Survey, type Video } from '../survey/survey.ts';
import { attachSidecars } from './attach-sidecars.ts';
import type { LockManager } from './platform.ts';

/** Serializes the writers that allocate item orders and paths. */
export const ADD_ITEMS_LOCK_NAME = 'speck-adding';

export interface AddFilesResult {
  addedItems: (PhotoItem | Video)[];
  /** Items that the survey already had. Their originals are accessible again. */
  existingItems: (PhotoItem | Video)[];
  /** Paths of files that are neither media nor sidecars. */
  ignoredPaths: string[];
  unreadablePaths: string[];
  /** The survey that was open, if these files began a new one. */
  previousSurvey?: Survey;
}

interface FingerprintedFile extends InputFile {
  kind: 'photo' | 'video';
  fingerprint: string;
  sidecars?: Sidecars;
}

const READ_CONCURRENCY = 6;
const naturalCollator = new Intl.Collator('en', { numeric: true });

/** New photos start a new survey if the open one has been unused for this long. */
const STALE_MILLISECONDS = 3 * 24 * 3600e3;

export interface AddFilesOptions {
  /** Relinks the originals of existing items, and adds no item. */
  onlyKnown?: boolean;
  /** Adds the files to the sample survey of this workflow, which accepts no other files. */
  sample?: Pick<Survey, 'name' | 'workflow'>;
  /** The bands to search in the added TIFFs. */
  bands?: PhotoItem['bands'];
}

export function needsNewSurvey(store: SurveyStore, candidates: FingerprintedFile[]): boolean {
  const { survey, photos, videos } = store.state.getState();
  if (!survey) return true;
  const present = new Set([...photos, ...videos].map(({ fingerprint }) => fingerprint));
  const isPresent = ({ fingerprint }: FingerprintedFile): boolean => present.has(fingerprint);
  if (survey.isSample) return !candidates.every(isPresent);
  return present.size > 0 && !candidates.some(isPresent) && Date.now() - survey.openedAt > STALE_MILLISECONDS;
}

/** Returns the previous survey's workflow, unless the files are of a kind that it does not use. */
function inheritWorkflow(previousSurvey: Survey | undefined, candidates: FingerprintedFile[]): Survey['workflow'] {
  const requiredKind = previousSurvey?.workflow === 'traffic' ? 'video' : 'photo';
  return candidates.some(({ kind }) => kind === requiredKind) ? previousSurvey?.workflow : undefined;
}

function openSampleSurvey(store: SurveyStore, sample: NonNullable<AddFilesOptions['sample']>): Promise<void> {
  const { surveys } = store.state.getState();
  const existing = surveys.find(({ isSample, workflow }) => isSample && workflow === sample.workflow);
  return existing ? openSurvey(store, existing.id) : createSurvey(store, { ...sample, isSample: true });
}

async function groupFilesByKind(inputFiles: InputFile[]): Promise<Map<FileKind, InputFile[]>> {
  const pairedRawPaths = findRawFilesWithJpeg(inputFiles.map(({ path }) => path));
  const kinds = await pLimit(READ_CONCURRENCY).map(inputFiles, async ({ path, file }): Promise<FileKind> => {
    const kind = pairedRawPaths.has(path) ? 'sidecar' : getFileKind(path, file.type);
    if (kind !== 'unknown') return kind;
    const { isImageFile } = await import('../media/image/header.ts');
    // An unreadable file is reported when its fingerprint fails.
    return (await isImageFile(file).catch(() => true)) ? 'photo' : 'other';
  });
  return Map.groupBy(inputFiles, (_, index) => kinds[index]!);
}

/** Resolves to the file followed by its later pages, if it is a TIFF stack. */
async function expandPages(candidate: FingerprintedFile): Promise<FingerprintedFile[]> {
  const { file, path, kind, fingerprint } = candidate;
  if (kind !== 'photo' || getRawFormat(path)) return [candidate];
  const { findLaterPageOffsets } = await import('../media/image/header.ts');
  const pageOffsets = await findLaterPageOffsets(file);
  const [stem, extension] = splitExtension(path);
  const pages = pageOffsets.map((offset, index) => ({
    ...candidate,
    path: `${stem} (page ${index + 2})${extension}`,
    fingerprint: formatPageFingerprint(fingerprint, offset),
  }));
  return [candidate, ...pages];
}

/** Adds photos and videos to the open survey, or to a new one if they cannot belong to it. */
export function addFiles(
  store: SurveyStore,
  lockManager: LockManager,
  inputFiles: InputFile[],
  options: AddFilesOptions = {},
): Promise<AddFilesResult> {
  const { onlyKnown, sample } = options;
  // Serialized, so that two concurrent calls create one survey.
  return lockManager.request(ADD_ITEMS_LOCK_NAME, {}, async () => {
    const kinds = await groupFilesByKind(inputFiles);
    const ignoredPaths = kinds.get('other')?.map(({ path }) => path) ?? [];
    const mediaFiles = (['photo', 'video'] as const)
      .flatMap((kind) => kinds.get(kind)?.map((inputFile) => ({ ...inputFile, kind })) ?? [])
      .sort((a, b) => naturalCollator.compare(a.path, b.path));
    const result: AddFilesResult = { addedItems: [], existingItems: [], ignoredPaths, unreadablePaths: [] };

    const findSidecars = await readSidecars(kinds.get('sidecar') ?? []);
    await attachSidecars(store, findSidecars);

    // One transaction inserts all items, so a crash cannot leave a partial batch.
    const candidates: FingerprintedFile[] = [];
    const fingerprints = await pLimit(READ_CONCURRENCY).map(mediaFiles, ({ file }) =>
      computeFingerprint(file).catch(() => undefined),
    );
    mediaFiles.forEach((inputFile, index) => {
      if (fingerprints[index])
        candidates.push({ ...inputFile, fingerprint: fingerprints[index], sidecars: findSidecars(inputFile.path) });
      else result.unreadablePaths.push(inputFile.path);
    });
    if (candidates.length === 0) return result;
    const pages = (await pLimit(READ_CONCURRENCY).map(candidates, expandPages)).flat();
    if (sample) await openSampleSurvey(store, sample);
    else if (!onlyKnown && needsNewSurvey(store, candidates)) {
      result.previousSurvey = store.state.getState().survey;
      await createSurvey(store, { workflow: inheritWorkflow(result.previousSurvey, candidates) });
    }
    const surveyId = store.getOpenSurveyId();
    const { addedItems, existingItems, files } = await insertItems(store, surveyId, pages, options);
    store.originals.registerFiles(candidates.map(({ fingerprint, file }) => [fingerprint, file]));
    await store.publishChange({ surveyId });
    await store.publishChange({ surveyId, itemIds: addedItems.map(({ id }) => id) });
    // The cache is optional: on a miss, the user is prompted for the file.
    store.originals.cacheFiles(surveyId, files).catch(() => {});
    return { ...result, addedItems, existingItems };
  });
}

function insertItems(
  { database }: SurveyStore,
  surveyId: string,
  candidates: FingerprintedFile[],
  { onlyKnown, bands }: AddFilesOptions,
): Promise<Pick<AddFilesResult, 'addedItems' | 'existingItems'> & { files: { itemId: string; file: File }[] }> {
  return runWriteTransaction(database, [database.surveys, database.items, database.links], async () => {
    const exists = await database.surveys.update(surveyId, { openedAt: Date.now() });
    if (!exists) throw storageErrors.createError('survey-deleted');
    const items = (await selectRows(database.items, surveyId).toArray()).map(({ item }) =>
      codecs.itemCodec.decode(item),
    );
    const byFingerprint = new Map(items.map((item) => [item.fingerprint, item]));
    const paths = new UniquePathAllocator(items.map(({ path }) => path));
    const firstOrder = items.reduce(
      (next, { order }) => Math.max(next, order + 1),
      (await database.surveys.get(surveyId))!.minItemOrder ?? 0,
    );

    const added: AddFilesResult['addedItems'] = [];
    const known: AddFilesResult['existingItems'] = [];
    const rows = candidates.flatMap(({ file, path, link, kind, fingerprint, sidecars }) => {
      let item = byFingerprint.get(fingerprint);
      if (item) known.push(item);
      else if (onlyKnown) return [];
      else {
        const order = firstOrder + added.length;
        const common = { id: generateId(), order, path: paths.allocatePath(path), sizeBytes: file.size, fingerprint };
        item =
          kind === 'video'
            ? { ...common, kind }
            : { ...common, kind, state: 'waiting', interruptedRunCount: 0, sidecars, ...(bands && { bands }) };
        byFingerprint.set(fingerprint, item);
        added.push(item);
      }
      return [{ itemId: item.id, file, link, isLaterPage: !!parseFingerprint(fingerprint).pageOffset }];
    });
    await database.items.bulkAdd(
      added.map((item) => ({ surveyId, itemId: item.id, item: codecs.itemCodec.encode(item) })),
    );
    await database.links.bulkPut(
      rows.flatMap(({ itemId, link }) => (link ? [{ surveyId, itemId, ...codecs.fileLinkCodec.encode(link) }] : [])),
    );
    return { addedItems: added, existingItems: known, files: rows.filter(({ isLaterPage }) => !isLaterPage) };
  });
}
