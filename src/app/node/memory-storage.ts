import { IDBFactory, IDBKeyRange } from 'fake-indexeddb';
import { SurveyStore } from '../../storage/survey-store.ts';
import type { LockManager } from '../platform.ts';

/** An in-memory database with its locks. Sessions on the same one behave like tabs of one browser. */
export class MemoryStorage {
  /** Channels and Web Locks are process-wide, so each storage needs a unique prefix. */
  readonly #namespace = `speck-${crypto.randomUUID()}`;
  readonly #indexedDb = { indexedDB: new IDBFactory(), IDBKeyRange };
  readonly lockManager: LockManager = {
    request: (name, options, callback) => navigator.locks.request(`${this.#namespace}-${name}`, options, callback),
  };

  createSurveyStore(): SurveyStore {
    // The originals stay on disk, so none is cached.
    return new SurveyStore({ namespace: this.#namespace, indexedDb: this.#indexedDb, getFreeBytes: async () => 0 });
  }
}
