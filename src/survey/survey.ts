import type { ErrorRecord } from '../core/errors.ts';
import type { Box, Size } from '../core/geometry.ts';
import type { Detections } from '../detection/detections.ts';
import type { ImageDefect } from '../detection/image-defects.ts';
import type { Manifest } from '../detection/manifest.ts';
import type { NoDataMask } from '../detection/no-data-mask.ts';
import type { ColorSearch, DetectionSettings, HotSpotSearch } from '../detection/settings.ts';
import type { Georeference, Sidecars } from '../geo/georeference.ts';
import type { MapSettings } from './map-settings.ts';
import type { TrafficSettings } from './traffic-settings.ts';

export const WORKFLOWS = ['search', 'traffic', 'mapping'] as const;
/** What a survey is for: its job, on screen. It selects defaults and controls, and never filters a result. */
export type Workflow = (typeof WORKFLOWS)[number];

export interface Survey {
  id: string;
  name: string;
  /** In Unix milliseconds, like every timestamp in a survey. */
  createdAt: number;
  /** The last time that it was opened or had items added. */
  openedAt: number;
  /** Absent if the user chose none, in which case every control is shown. */
  workflow?: Workflow;
  /** True for a synthetic sample, which accepts no other photos. */
  isSample?: boolean;
  /** If true, opening the survey does not start the queue. */
  isPaused: boolean;
  filter: DetectionFilter;
  mapSettings?: MapSettings;
  /** Applies to the runs that start while it is set. */
  colorSearch?: ColorSearch;
  /** Applies to the runs of thermal photos that start while it is set. */
  hotSpotSearch?: HotSpotSearch;
  /** The author of the reviews that are made on this device. */
  reviewerName?: string;
  /** Exceeds the order of every removed item, so that no object name is reused. */
  minItemOrder?: number;
  trafficSettings?: TrafficSettings;
}

/** Selects the detections that are counted, reviewed and exported. */
export interface DetectionFilter {
  /** By group name. A group that is absent has its model's default. */
  confidenceThresholds: Record<string, number>;
  hiddenLabels: string[];
}

export const DEFAULT_FILTER: DetectionFilter = { confidenceThresholds: {}, hiddenLabels: [] };

/** Applies the difference between `base` and `edited` to `current`, which keeps another tab's concurrent changes. */
export function applyFilterEdit(
  current: DetectionFilter,
  base: DetectionFilter,
  edited: DetectionFilter,
): DetectionFilter {
  const isEdited = (group: string): boolean => edited.confidenceThresholds[group] !== base.confidenceThresholds[group];
  const confidenceThresholds = Object.fromEntries([
    ...Object.entries(current.confidenceThresholds).filter(([group]) => !isEdited(group)),
    ...Object.entries(edited.confidenceThresholds).filter(([group]) => isEdited(group)),
  ]);
  const [baseLabels, editedLabels] = [new Set(base.hiddenLabels), new Set(edited.hiddenLabels)];
  const hiddenLabels = new Set(current.hiddenLabels)
    .difference(baseLabels.difference(editedLabels))
    .union(editedLabels.difference(baseLabels));
  return { confidenceThresholds, hiddenLabels: [...hiddenLabels] };
}

/** A file that was added to a survey. */
export interface SurveyItem {
  id: string;
  /** The insertion index. */
  order: number;
  /** A relative path with "/" separators. Unique in the survey, case-insensitively. */
  path: string;
  sizeBytes: number;
  /** A content hash, which identifies a renamed file. */
  fingerprint: string;
}

export interface Video extends SurveyItem {
  kind: 'video';
  /** The user's choice of whether its people become finds. By default they do, unless it shows traffic or a crowd. */
  addsPeople?: boolean;
  /** The state of its finds. `key` is a hash of the tracks that they were made from. Absent until it is tracked. */
  finds?: { key: string; status: 'complete' | 'partial' | 'excluded' };
}

/** Where a photo that is one frame of a video or of a live source comes from. Both fields are absent for a live one. */
export interface FrameSource {
  videoFingerprint?: string;
  /** In seconds from the video's first frame. */
  time?: number;
}

/** A `cancelled` photo is not run until the user enqueues it again. */
export const PHOTO_STATES = ['waiting', 'done', 'failed', 'cancelled'] as const;

export interface PhotoItem extends SurveyItem {
  kind: 'photo';
  state: (typeof PHOTO_STATES)[number];
  /** Set if `state` is `failed`. */
  error?: ErrorRecord;
  /** The number of runs that started and did not finish, as when the tab crashes. */
  interruptedRunCount: number;
  sidecars?: Sidecars;
  /** The bands that the user chose for its next runs. */
  bands?: DetectionSettings['bands'];
  /** Set for a frame. Its run holds the tracks that it shows best, so it is never rerun and covers no ground. */
  frame?: FrameSource;
}

/** A photo or an orthomosaic. Immutable, so it can be a cache key. */
export interface Photo extends PhotoItem {
  /** The last completed run. It is retained while a rerun is pending, and if the rerun fails. */
  run?: DetectionRun;
  /** Includes tombstones. */
  reviews: readonly Review[];
  objectLinks?: ObjectLinks;
}

/** The manifest fields that are needed to interpret a run after its model is removed. */
export interface RunModel extends Pick<Manifest, 'id' | 'name' | 'groups'> {
  classes: ObjectClass[];
}

export type ObjectClass = Pick<Manifest['classes'][number], 'name' | 'label' | 'group'>;

export interface DetectionRun {
  id: string;
  finishedAt: number;
  model: RunModel;
  settings: DetectionSettings & { minScore: number };
  size: Size;
  detections: Detections;
  georeference?: Georeference;
  /** The ground that was not searched: a mosaic's margin, or the whole of an image with a defect. */
  noDataMask?: NoDataMask;
  /** Set if the image has detections despite a defect. Without any, the run fails. */
  imageDefect?: ImageDefect;
  /** The labels of the classes that a mosaic is too coarse to show. */
  unresolvedLabels?: string[];
  /** Absent in a run of release 0.1.0, whose objects keep the name of their clearest observation. */
  namesByFirstPhoto?: true;
  /** Set if the image is gray or in a false-color palette. */
  thermal?: {
    /** The highest °C in each detection's box, or NaN. Absent unless the file gives its scale. */
    peakTemperatures?: Float32Array;
  };
  /** Absent in a photo's first run. */
  lineage?: RunLineage;
}

/** Relates a run to the earlier runs of its photo, so that an observation keeps its ID. */
export interface RunLineage {
  /** The observation ID of each detection. */
  observationIds: string[];
  /** The detection count of all earlier runs. New object names are numbered from it, so that none is reused. */
  numberOffset: number;
  /** By observation ID: the ID of the rejected review whose box that detection duplicates. */
  duplicateOf: Record<string, string>;
  /** Named observations that this run did not detect. A later run may detect them again. */
  undetected: { id: string; box: Box; group: string }[];
}

/** By descending precedence. Where statuses conflict the earlier one applies, so a rejection never hides an object. */
export const REVIEW_STATUSES = ['confirmed', 'maybe', 'unreviewed', 'rejected'] as const;
export type ReviewStatus = (typeof REVIEW_STATUSES)[number];

/** The fields that a reviewer can edit. */
export interface ReviewValues {
  reviewStatus: ReviewStatus;
  note: string;
  box: Box;
  objectClass: ObjectClass;
  /** True excludes the observation from clustering. */
  isSplit: boolean;
}

export type ReviewField = keyof ReviewValues;

/** One replica's latest write to one field of a review. */
export type ReviewEdit = { [Field in ReviewField]: { field: Field; value: ReviewValues[Field] } }[ReviewField] & {
  /** Identifies the session that wrote it. */
  replicaId: string;
  author: string;
  timestamp: number;
  /** A version vector: by replica ID, the timestamp up to which this edit overrides that replica's. */
  supersedes: Record<string, number>;
  /** Marks a tombstone. */
  isDeleted?: boolean;
};

/** The review of one observation. It has its own box, so it does not depend on a run. See reviews.ts. */
export interface Review extends Omit<ReviewValues, 'isSplit'> {
  /** The observation ID. */
  id: string;
  /** The model's output at the first edit. Absent for an object that the user added. */
  originalDetection?: { box: Box; objectClass: ObjectClass; score: number };
  /** The edits from which the other fields are resolved. Absent in a version 1 record. */
  edits?: ReviewEdit[];
}

/** The permanent ID and name of an object. */
export interface ObjectIdentity {
  id: string;
  /** "Car 12-3": a class label, a photo number and a detection number. */
  name: string;
  createdAt: number;
}

/** An observation's membership of an object. */
export interface ObjectLink {
  /** Oldest first, and never empty. The result of a merge has several. */
  identities: ObjectIdentity[];
  /** The object's status, for an observation that joined it after it was reviewed. */
  inheritedStatus?: ReviewStatus;
}

/** By observation ID. */
export type ObjectLinks = Readonly<Record<string, ObjectLink>>;

export function generateId(): string {
  const [high, low] = crypto.getRandomValues(new Uint32Array(2));
  return high!.toString(36) + low!.toString(36);
}

export type PhotoStatus = 'done' | 'failed' | 'not run';

/** An empty observation list means that the model detected nothing only if this returns `done`. */
export function getPhotoStatus({ run, state }: Photo): PhotoStatus {
  if (run) return 'done';
  return state === 'failed' ? 'failed' : 'not run';
}
