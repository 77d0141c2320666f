import { Dexie, liveQuery, type Table } from 'dexie';
import { defineErrors } from '../core/errors.ts';
import { baseMapSchema, type BaseMap } from '../geo/base-map.ts';

const errors = defineErrors('base-map-storage', {
  'not-stored': ({ name }: { name: string }) =>
    `The browser would not keep ${name}. The disk may be full, or this may be a private window.`,
});

type BaseMapDatabase = Dexie & { baseMaps: Table<BaseMap, string>; hiddenNames: Table<{ name: string }, string> };

/** Holds copies of the base maps' files, which therefore outlast a reload and the removal of the originals. */
export class BaseMapStore {
  readonly #database: BaseMapDatabase;

  constructor(databaseName: string) {
    this.#database = new Dexie(databaseName) as BaseMapDatabase;
    // Visibility has its own table, since updating a row may rewrite its file.
    this.#database.version(1).stores({ baseMaps: 'name', hiddenNames: 'name' });
  }

  /** Calls `onChange` with all base maps, oldest first, now and after each change in any tab. */
  watchBaseMaps(onChange: (baseMaps: BaseMap[]) => void, onError: (error: unknown) => void): () => void {
    const { baseMaps, hiddenNames } = this.#database;
    const subscription = liveQuery(async () => {
      const [rows, hidden] = await Promise.all([baseMaps.toCollection().sortBy('addedAt'), hiddenNames.toArray()]);
      return rows.map((row) =>
        baseMapSchema.parse({ ...row, isVisible: !hidden.some(({ name }) => name === row.name) }),
      );
    }).subscribe(onChange, onError);
    return () => subscription.unsubscribe();
  }

  /** Replaces a base map of the same name. */
  async saveBaseMap(baseMap: BaseMap): Promise<void> {
    await this.#database.baseMaps.put(baseMap).catch((cause: unknown) => {
      throw errors.createError('not-stored', { name: baseMap.name, cause });
    });
    await this.setVisibility(baseMap.name, baseMap.isVisible);
  }

  async setVisibility(name: string, isVisible: boolean): Promise<void> {
    const { hiddenNames } = this.#database;
    await (isVisible ? hiddenNames.delete(name) : hiddenNames.put({ name }));
  }

  removeBaseMap(name: string): Promise<void> {
    return this.#database.baseMaps.delete(name);
  }
}
