import { createStore } from '../core/store.ts';
import { parseFingerprint, selectTiffPage } from '../core/tiff-page.ts';
import type { PhotoItem, SurveyItem } from '../survey/survey.ts';
import { codecs } from './codecs/index.ts';
import { computeFingerprint } from './fingerprint.ts';
import { FRAME_IMAGE_NAME, loadImage } from './photos.ts';
import type { SurveyStore } from './survey-store.ts';

/** A persistent reference to a file on the user's disk. */
export interface FileLink {
  root: FileSystemFileHandle | FileSystemDirectoryHandle;
  /** The path from a directory `root` to the file. */
  pathSegments: string[];
}

export interface InputFile {
  file: File;
  /** Relative, and including the directory that the user selected. */
  path: string;
  link?: FileLink;
}

/** Cached originals need no permission prompt after a reload, but must not fill the disk. */
const MAX_CACHED_BYTES = 400e6;
const MAX_FRACTION_OF_FREE_BYTES = 0.1;

type FileEntries = [fingerprint: string, file: File][];

interface PermissionHandle {
  queryPermission(): Promise<PermissionState>;
  requestPermission(): Promise<PermissionState>;
}

async function resolveLink(link: FileLink | undefined): Promise<File | undefined> {
  if (!link) return;
  if (link.root.kind === 'file') return link.root.getFile();
  let directory = link.root;
  for (const name of link.pathSegments.slice(0, -1)) directory = await directory.getDirectoryHandle(name);
  return (await directory.getFileHandle(link.pathSegments.at(-1)!)).getFile();
}

function sumFileSizes(rows: { file: File }[]): number {
  return rows.reduce((sum, { file }) => sum + file.size, 0);
}

/** Finds the original file of an item: in memory, in the cache, or through a stored file handle. */
export class OriginalFiles {
  /** Increments whenever an original may have become accessible. */
  readonly versionStore = createStore({ version: 0 });
  /** A `File` only references the disk, so these take no memory. */
  readonly #filesByFingerprint = new Map<string, File>();
  readonly #store: SurveyStore;
  readonly #getFreeBytes: () => Promise<number>;
  readonly #postToOtherTabs: (message: FileEntries | 'hello') => void;

  constructor(store: SurveyStore, getFreeBytes: () => Promise<number>) {
    this.#store = store;
    this.#getFreeBytes = getFreeBytes;
    // Tabs share their files, so that any of them can show a photo or take over the queue.
    this.#postToOtherTabs = store.openChannel<FileEntries | 'hello'>('originals', (message) =>
      message === 'hello' ? this.#postToOtherTabs([...this.#filesByFingerprint]) : this.#addEntries(message),
    );
    this.#postToOtherTabs('hello');
  }

  registerFiles(entries: FileEntries): void {
    this.#addEntries(entries);
    this.#postToOtherTabs(entries);
  }

  /** Resolves to the item's file if it is readable without a prompt, and its fingerprint matches. */
  async findFile(
    { id, path, fingerprint, frame }: SurveyItem & Pick<PhotoItem, 'frame'>,
    surveyId = this.#store.getOpenSurveyId(),
  ): Promise<File | undefined> {
    if (frame) {
      const blob = await loadImage(this.#store, id, FRAME_IMAGE_NAME, surveyId);
      return blob && new File([blob], path, { type: blob.type });
    }
    const { copies, links } = this.#store.database;
    const { fileFingerprint, pageOffset } = parseFingerprint(fingerprint);
    // A TIFF is cached once, under its first page.
    const firstPage =
      pageOffset && this.#store.state.getState().photos.find((each) => each.fingerprint === fileFingerprint);
    const lookups = [
      async () => this.#filesByFingerprint.get(fileFingerprint),
      async () => (await copies.get([surveyId, firstPage ? firstPage.id : id]))?.file,
      async () => resolveLink(codecs.fileLinkCodec.optional().decode(await links.get([surveyId, id]))),
    ];
    for (const lookUpFile of lookups) {
      try {
        const file = await lookUpFile();
        // Another memory card has the same paths for other photos.
        if (file && (await computeFingerprint(file)) === fileFingerprint)
          return pageOffset ? await selectTiffPage(file, pageOffset) : file;
      } catch {
        // The volume is unmounted, the file has moved, or the permission is revoked.
      }
    }
  }

  /** If the item's stored handle only lacks permission, resolves to a click handler that requests it. */
  async getPermissionPrompt({ id }: SurveyItem): Promise<(() => Promise<void>) | undefined> {
    const link = await this.#store.database.links.get([this.#store.getOpenSurveyId(), id]);
    const root = link?.root as Partial<PermissionHandle> | undefined;
    if ((await root?.queryPermission?.()) !== 'prompt') return;
    return async () => {
      await root!.requestPermission!();
      this.registerFiles([]);
    };
  }

  /** Copies `batch` into the database if all of it fits, evicting other surveys' copies first. */
  async cacheFiles(surveyId: string, batch: { itemId: string; file: File }[]): Promise<void> {
    const { database } = this.#store;
    const capacityBytes = Math.min(MAX_CACHED_BYTES, (await this.#getFreeBytes()) * MAX_FRACTION_OF_FREE_BYTES);
    if (sumFileSizes(batch) > capacityBytes) return;

    const cached = await database.copies.toArray();
    cached.sort((a, b) => Number(a.surveyId === surveyId) - Number(b.surveyId === surveyId));
    let excessBytes = sumFileSizes(cached) + sumFileSizes(batch) - capacityBytes;
    while (excessBytes > 0 && cached.length > 0) {
      const evicted = cached.shift()!;
      await database.copies.delete([evicted.surveyId, evicted.itemId]);
      excessBytes -= evicted.file.size;
    }
    for (const { itemId, file } of batch) {
      await database.transaction('rw', [database.items, database.copies], async () => {
        if (await database.items.get([surveyId, itemId])) await database.copies.put({ surveyId, itemId, file });
      });
    }
  }

  #addEntries(entries: FileEntries): void {
    for (const [fingerprint, file] of entries) this.#filesByFingerprint.set(fingerprint, file);
    this.versionStore.setState(({ version }) => ({ version: version + 1 }));
  }
}
