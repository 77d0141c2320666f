import { RECORD_UPGRADES, type RecordKind } from './version-1.ts';

/** The codecs of `CURRENT_VERSION`. */
export * as codecs from './version-2.ts';

/** The version that is written, to both the database and the survey file. */
export const CURRENT_VERSION = 2;

/** Returns a stored record of `version` in the stored form of `CURRENT_VERSION`. It does not validate the record. */
export function upgradeRecord(kind: RecordKind, stored: unknown, version: number): unknown {
  const upgrade = version === 1 && stored !== undefined && RECORD_UPGRADES[kind];
  return upgrade ? upgrade(stored) : stored;
}
