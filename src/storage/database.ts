import { Dexie, type DexieOptions, type Table } from 'dexie';
import type * as z from 'zod';
import { CURRENT_VERSION, upgradeRecord, type codecs } from './codecs/index.ts';
import { storageErrors } from './errors.ts';

/** The key prefix of every table except `surveys`, so that one range query selects a survey's or an item's rows. */
export interface ItemRowKey {
  surveyId: string;
  itemId: string;
}

/** A preview, a crop sheet, or a standalone crop. */
export interface StoredImage {
  name: string;
  blob: Blob;
}

/** An image as `encodeImageRows` returns it. */
export interface ImageRow {
  name: string;
  blob: Blob | ArrayBuffer;
}

/** A record in its stored form, which only its codec converts. */
type Encoded<Name extends keyof typeof codecs> = z.input<(typeof codecs)[Name]>;

type ItemKey = [surveyId: string, itemId: string];

/** The `itemId` of a pending deletion that covers a whole survey. */
export const SURVEY_ITEM_ID = '';

/** Marks the rows under its key as unreachable. It holds the deleted record, or neither for an import in progress. */
export interface PendingDeletion extends ItemRowKey {
  expiresAt: number;
  survey?: Encoded<'surveyCodec'>;
  item?: Encoded<'itemCodec'>;
}

export type SurveyDatabase = Dexie & {
  surveys: Table<Encoded<'surveyCodec'>, string>;
  items: Table<ItemRowKey & { item: Encoded<'itemCodec'> }, ItemKey>;
  runs: Table<ItemRowKey & { run: Encoded<'runCodec'> }, ItemKey>;
  decisions: Table<ItemRowKey & { decision: Encoded<'reviewCodec'> }, [...ItemKey, string]>;
  pictures: Table<ItemRowKey & ImageRow, [...ItemKey, string]>;
  analyses: Table<ItemRowKey & { analysis: unknown }, ItemKey>;
  links: Table<ItemRowKey & Encoded<'fileLinkCodec'>, ItemKey>;
  copies: Table<ItemRowKey & { file: File }, ItemKey>;
  objectLinks: Table<ItemRowKey & { links: Encoded<'objectLinksCodec'> }, ItemKey>;
  pendingDeletions: Table<PendingDeletion, ItemKey>;
};

export function createDatabase(name: string, options: DexieOptions): SurveyDatabase {
  const database = new Dexie(name, { chromeTransactionDurability: 'strict', ...options }) as SurveyDatabase;

  // Table and key names are part of the stored format.
  database.version(1).stores({
    surveys: 'id',
    items: '[surveyId+itemId]',
    runs: '[surveyId+itemId]',
    decisions: '[surveyId+itemId+decision.id]',
    pictures: '[surveyId+itemId+name]',
    analyses: '[surveyId+itemId]',
    links: '[surveyId+itemId]',
    copies: '[surveyId+itemId]',
  });

  // IndexedDB runs an upgrade in one transaction, so an interrupted one leaves version 1 intact.
  database
    .version(CURRENT_VERSION)
    .stores({
      objectLinks: '[surveyId+itemId]',
      pendingDeletions: '[surveyId+itemId]',
    })
    .upgrade(async (transaction) => {
      await transaction
        .table('surveys')
        .toCollection()
        .modify((row, context) => void (context.value = upgradeRecord('survey', row, 1)));
      for (const kind of ['item', 'run'] as const) {
        await transaction
          .table<Record<string, unknown>>(`${kind}s`)
          .toCollection()
          .modify((row) => void (row[kind] = upgradeRecord(kind, row[kind], 1)));
      }
    });
  return database;
}

/** Returns the tables whose rows belong to an item. */
export function getItemTables(database: SurveyDatabase): Table[] {
  return database.tables.filter(({ name }) => name !== 'surveys');
}

/** Selects the rows whose key starts with `prefix`: a survey ID, and optionally an item ID. */
export function selectRows<Row, Key>(
  table: Table<Row, Key>,
  ...prefix: string[]
): ReturnType<typeof table.toCollection> {
  // An array sorts after every string.
  return table.where(':id').between(prefix, [...prefix, []]);
}

/** Deletes the rows that the matching pending deletions cover. Resolves to the number of those deletions. */
export async function purgePendingDeletions(
  database: SurveyDatabase,
  predicate: (deletion: PendingDeletion) => boolean,
): Promise<number> {
  const deletions = await database.pendingDeletions.filter(predicate).toArray();
  const tables = getItemTables(database);
  for (const { surveyId, itemId } of deletions) {
    const prefix = itemId === SURVEY_ITEM_ID ? [surveyId] : [surveyId, itemId];
    await database.transaction('rw', tables, async () => {
      // Another tab may have undone it.
      if (!(await database.pendingDeletions.get([surveyId, itemId]))) return;
      await Promise.all(tables.map((table) => selectRows(table, ...prefix).delete()));
    });
  }
  return deletions.length;
}

function isQuotaExceeded(error: unknown): boolean {
  const { name, inner } = error as { name?: string; inner?: { name?: string } };
  return [name, inner?.name].includes(Dexie.errnames.QuotaExceeded);
}

/** Runs `change` atomically. If the quota is exceeded, purges deleted records, then cached originals, and retries. */
export async function runWriteTransaction<Result>(
  database: SurveyDatabase,
  tables: Table[],
  change: () => Promise<Result>,
): Promise<Result> {
  try {
    return await database.transaction('rw', tables, change);
  } catch (error) {
    if (!isQuotaExceeded(error)) throw error;
    if ((await purgePendingDeletions(database, ({ survey, item }) => Boolean(survey ?? item))) === 0) {
      if ((await database.copies.count()) === 0) throw storageErrors.createError('disk-full');
      await database.copies.clear();
    }
    return runWriteTransaction(database, tables, change);
  }
}
