// Upgrades of the stored records of version 1 (release 0.1.0) to the stored form of version 2, whose codecs then
// validate them. A kind of record that has no entry here is valid in version 2 as it is.

export type RecordKind = 'survey' | 'item' | 'run' | 'videoAnalysis' | 'photoAnalysis';

export const RECORD_UPGRADES: Partial<Record<RecordKind, (stored: unknown) => unknown>> = {};
