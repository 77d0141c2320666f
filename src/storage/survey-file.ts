import pLimit from 'p-limit';
import * as z from 'zod';
import { createYieldPoint } from '../core/async.ts';
import { splitIntoBatches } from '../core/collections.ts';
import { getErrorMessage } from '../core/errors.ts';
import { sanitizeFileName } from '../core/paths.ts';
import { openZip } from '../core/zip.ts';
import type { ExportFile, FileChunk } from '../export/format.ts';
import { packFiles, readChunk, type TaskOptions } from '../export/pack.ts';
import { SURVEY_EXTENSION } from '../survey/file-kinds.ts';
import type { DetectionRun, ObjectLinks, PhotoItem, Review, Survey, Video } from '../survey/survey.ts';
import { codecs, CURRENT_VERSION, upgradeRecord } from './codecs/index.ts';
import { selectRows, type StoredImage } from './database.ts';
import { storageErrors } from './errors.ts';
import { decodeImageRow } from './image-rows.ts';
import { FRAME_IMAGE_NAME } from './photos.ts';
import type { SurveyStore } from './survey-store.ts';
import { parseTypedJson, serializeTypedJson } from './typed-json.ts';

const FORMAT_NAME = 'speck-survey';
const INDEX_PATH = 'survey.json';
const READ_CONCURRENCY = 8;
/** The number of items that are in memory at once during an import. */
const BATCH_ITEM_COUNT = 32;

const headerSchema = z.object({ format: z.literal(FORMAT_NAME), version: z.int().positive() });
const indexSchema = z.object({
  survey: z.unknown(),
  items: z.array(z.string()).refine((ids) => new Set(ids).size === ids.length, 'an item is listed twice'),
});

/** The entry `ID/item.json`. Its records are decoded by the codecs of the file's version. */
const itemEntrySchema = z.object({
  item: z.looseObject({ id: z.string() }),
  run: z.unknown().optional(),
  decisions: z.array(z.unknown()),
  objectLinks: z.unknown().optional(),
  analysis: z.unknown().optional(),
  pictures: z.array(z.object({ name: z.string(), blob: z.instanceof(Blob) })),
});

/** An item with all of its records. */
export interface ItemContents {
  item: PhotoItem | Video;
  run?: DetectionRun;
  reviews: Review[];
  objectLinks?: ObjectLinks;
  /** In its stored form, which has its own version. */
  analysis?: unknown;
  images: StoredImage[];
}

export interface SurveyFileReader {
  survey: Survey;
  /** Yields validated items in bounded batches. Each call reads the file again. */
  readBatches(onProgress?: TaskOptions['onProgress']): AsyncGenerator<ItemContents[]>;
}

export interface SurveyFileOptions extends TaskOptions {
  /** Makes a share: a file with only these items, whose reviews will have `reviewerName` as their author. */
  share?: { itemIds: readonly string[]; reviewerName: string };
}

/** Reads in one transaction, since the queue may be replacing the item's run. */
function loadItemEntry(
  { database }: SurveyStore,
  ...key: [surveyId: string, itemId: string]
): Promise<z.input<typeof itemEntrySchema> | undefined> {
  return database.transaction('r', ['items', 'runs', 'decisions', 'objectLinks', 'analyses', 'pictures'], async () => {
    const [itemRow, runRow, decisions, linksRow, analysisRow, pictures] = await Promise.all([
      database.items.get(key),
      database.runs.get(key),
      selectRows(database.decisions, ...key).toArray((rows) => rows.map(({ decision }) => decision)),
      database.objectLinks.get(key),
      database.analyses.get(key),
      selectRows(database.pictures, ...key).toArray((rows) =>
        rows.map((row) => ({ name: row.name, blob: decodeImageRow(row) })),
      ),
    ]);
    const records = { run: runRow?.run, decisions, objectLinks: linksRow?.links, analysis: analysisRow?.analysis };
    return itemRow && { item: itemRow.item, ...records, pictures };
  });
}

/** Each stored Blob is a file on disk, so concurrent reads are faster than sequential ones. */
async function* prefetchChunks(chunks: FileChunk[]): AsyncGenerator<FileChunk> {
  for (const batch of splitIntoBatches(chunks, 2 * READ_CONCURRENCY)) yield* await Promise.all(batch.map(readChunk));
}

async function* createZipEntries(
  store: SurveyStore,
  survey: Survey,
  share: SurveyFileOptions['share'],
): AsyncGenerator<ExportFile> {
  const { database } = store;
  const items: string[] = [];
  const itemIds = share?.itemIds ?? (await selectRows(database.items, survey.id).primaryKeys()).map(([, id]) => id);
  for (const id of itemIds) {
    const entry = await loadItemEntry(store, survey.id, id);
    if (!entry) continue;
    if (share) entry.pictures = entry.pictures.filter(({ name }) => name !== FRAME_IMAGE_NAME);
    items.push(id);
    const { json, chunks } = serializeTypedJson(entry);
    yield { path: `${id}/item.json`, chunks: [json] };
    yield { path: `${id}/data.bin`, chunks: prefetchChunks(chunks) };
  }
  if (!(await database.surveys.get(survey.id))) throw storageErrors.createError('survey-deleted-while-saving');
  // The local reviewer's name is omitted, or the recipient's reviews would be attributed to them.
  const storedSurvey = codecs.surveyCodec.encode({ ...survey, reviewerName: share?.reviewerName });
  const index = { format: FORMAT_NAME, version: CURRENT_VERSION, survey: storedSurvey, items };
  yield { path: INDEX_PATH, chunks: [JSON.stringify(index)] };
  yield { path: 'README.txt', chunks: ['A Speck survey. To open it, drop this file on Speck.\n'] };
}

/** Resolves to a ZIP of all of the survey's records and images, without the originals. */
export function writeSurveyFile(store: SurveyStore, survey: Survey, options: SurveyFileOptions = {}): Promise<File> {
  const fileName = sanitizeFileName(survey.name) + SURVEY_EXTENSION;
  return packFiles(createZipEntries(store, survey, options.share), fileName, options);
}

/** Reads the file's index. It and the reader reject with `damaged-survey-file` on invalid content. */
export async function readSurveyFile(file: File, signal?: AbortSignal): Promise<SurveyFileReader> {
  const throwInvalidFile = (error: unknown): never => {
    signal?.throwIfAborted();
    const reason = error instanceof z.ZodError ? z.prettifyError(error).slice(0, 200) : getErrorMessage(error);
    throw storageErrors.createError('damaged-survey-file', { fileName: file.name, reason });
  };
  const entries = await openZip(file).catch(throwInvalidFile);
  const yieldPoint = createYieldPoint(signal);
  const readBytes = async (path: string): Promise<ArrayBuffer> => {
    await yieldPoint();
    const entry = entries.get(path);
    if (!entry) throw new Error(`${path} is missing`);
    return (await entry.readBytes()).buffer;
  };
  const readText = async (path: string): Promise<string> => new TextDecoder().decode(await readBytes(path));

  const index: unknown = await readText(INDEX_PATH).then(JSON.parse).catch(throwInvalidFile);
  const { version } = await headerSchema.parseAsync(index).catch(throwInvalidFile);
  if (version > CURRENT_VERSION) throw storageErrors.createError('newer-survey-file', { fileName: file.name });
  const { survey, items: ids } = await indexSchema
    .parseAsync(index)
    .then(({ survey, items }) => ({
      survey: codecs.surveyCodec.parse(upgradeRecord('survey', survey, version)),
      items,
    }))
    .catch(throwInvalidFile);

  const readItem = async (id: string): Promise<ItemContents> => {
    const [json, binary] = await Promise.all([readText(`${id}/item.json`), readBytes(`${id}/data.bin`)]);
    const entry = itemEntrySchema.parse(parseTypedJson(json, binary));
    if (entry.item.id !== id) throw new Error(`${id}/item.json holds item ${entry.item.id}`);
    return {
      item: codecs.itemCodec.parse(upgradeRecord('item', entry.item, version)),
      run: codecs.runCodec.optional().parse(upgradeRecord('run', entry.run, version)),
      reviews: z.array(codecs.reviewCodec).parse(entry.decisions),
      objectLinks: codecs.objectLinksCodec.optional().parse(entry.objectLinks),
      analysis: entry.analysis,
      images: entry.pictures,
    };
  };
  return {
    survey,
    async *readBatches(onProgress) {
      let readCount = 0;
      for (const batch of splitIntoBatches(ids, BATCH_ITEM_COUNT)) {
        yield await pLimit(READ_CONCURRENCY).map(batch, readItem).catch(throwInvalidFile);
        onProgress?.((readCount += batch.length) / ids.length);
      }
    },
  };
}
