import type { YieldPoint } from '../core/async.ts';
import {
  computeClarity,
  findObservation,
  getClassThresholds,
  getObjectId,
  type Observation,
  type PhotoObservation,
  type PhotoResult,
} from './observations.ts';
import { getOwnStatus, isSplitOff, resolveStatus } from './reviews.ts';
import type { DetectionFilter, ObjectIdentity, ObjectLink, ObjectLinks, Photo, ReviewStatus } from './survey.ts';

// Clusters are derived from geometry and change with every photo, run and threshold. Links are stored, and carry each
// object's identity from one clustering to the next.

/** By observation ID: an index that the observations of one cluster share. An absent observation is its own cluster. */
export type ClusterIndices = ReadonlyMap<string, number>;

/** A person detection that exceeds the best rejected one by this score is queued for review instead of inheriting. */
const REOPEN_SCORE_MARGIN = 0.2;
const YIELD_INTERVAL = 1024;
const nameCollator = new Intl.Collator('en', { numeric: true });

/** Returns the name that an object gets from its first representative observation. */
export function formatObjectName({ photo, observation }: PhotoObservation): string {
  const { id, label, detectionIndex, review } = observation;
  const prefix = `${photo.order + 1}-`;
  if (detectionIndex !== undefined)
    return `${label} ${prefix}${(photo.run!.lineage?.numberOffset ?? 0) + detectionIndex + 1}`;
  // A manual observation is named before the user has chosen its class.
  return `${review?.edits && !review.originalDetection ? 'Added' : label} ${prefix}${id.slice(-4)}`;
}

function compareIdentities(a: ObjectIdentity, b: ObjectIdentity): number {
  return (
    a.createdAt - b.createdAt ||
    nameCollator.compare(a.name.replace(/^\D*/, ''), b.name.replace(/^\D*/, '')) ||
    (a.id < b.id ? -1 : 1)
  );
}

async function groupByCluster(
  results: readonly PhotoResult[],
  clusterIndices: ClusterIndices,
  yieldPoint: YieldPoint,
): Promise<PhotoObservation[][]> {
  const clusters = new Map<number | Observation, PhotoObservation[]>();
  for (const { photo, observations } of results) {
    for (const observation of observations) {
      const key = clusterIndices.get(observation.id) ?? observation;
      if (!clusters.get(key)?.push({ photo, observation })) clusters.set(key, [{ photo, observation }]);
    }
    await yieldPoint();
  }
  return [...clusters.values()];
}

/**
 * Returns the cluster that keeps each identity. Where an object has divided, that is the part that was not split off
 * by the user, and then the part with the observation that the object was named after.
 */
async function assignIdentities(
  clusters: readonly PhotoObservation[][],
  yieldPoint: YieldPoint,
): Promise<Map<PhotoObservation[], ObjectIdentity[]>> {
  const claims = new Map<string, { identity: ObjectIdentity; cluster: PhotoObservation[]; priority: number }>();
  for (const [index, cluster] of clusters.entries()) {
    if (index % YIELD_INTERVAL === 0) await yieldPoint();
    for (const { observation } of cluster) {
      for (const identity of observation.link?.identities ?? []) {
        const priority = (isSplitOff(observation.review) ? 0 : 2) + Number(identity.id === observation.id);
        if (priority > (claims.get(identity.id)?.priority ?? -1))
          claims.set(identity.id, { identity, cluster, priority });
      }
    }
  }
  const identitiesByCluster = new Map<PhotoObservation[], ObjectIdentity[]>();
  for (const { identity, cluster } of claims.values())
    if (!identitiesByCluster.get(cluster)?.push(identity)) identitiesByCluster.set(cluster, [identity]);
  return identitiesByCluster;
}

function getInheritedStatus({ group, score = 1 }: Observation, reviewed: Observation[]): ReviewStatus | undefined {
  const status = resolveStatus(reviewed.map(({ reviewStatus }) => reviewStatus));
  // Clustering may have joined a person to a rock beside them.
  const isReopened =
    status === 'rejected' &&
    group === 'person' &&
    reviewed.every((rejected) => score > (rejected.score ?? 1) + REOPEN_SCORE_MARGIN);
  return status === 'unreviewed' || isReopened ? undefined : status;
}

function isSameLink(a: ObjectLink | undefined, b: ObjectLink): boolean {
  return (
    a !== undefined &&
    a.inheritedStatus === b.inheritedStatus &&
    a.identities.length === b.identities.length &&
    a.identities.every(({ id }, index) => id === b.identities[index]!.id)
  );
}

/**
 * Assigns each observation of `results` to an object, and returns the new and changed links by photo ID. An identity
 * is never changed or reused, and objects that merge keep all of theirs. `results` must include rejected observations.
 */
export async function linkObjects(
  results: readonly PhotoResult[],
  clusterIndices: ClusterIndices,
  timestamp: number,
  yieldPoint: YieldPoint,
): Promise<Map<string, ObjectLinks>> {
  const clusters = await groupByCluster(results, clusterIndices, yieldPoint);
  const identitiesByCluster = await assignIdentities(clusters, yieldPoint);

  let usedIdsAndNames: Set<string> | undefined;
  const createIdentity = (cluster: PhotoObservation[]): ObjectIdentity => {
    // The first photo names the object, so the name is the same whether or not later photos are finished yet.
    const isByOrder = cluster.every(({ photo }) => photo.run?.namesByFirstPhoto);
    const getRank = (member: PhotoObservation): number => (isByOrder ? member.photo.order : -computeClarity(member));
    const first = cluster.reduce((best, each) => (getRank(each) < getRank(best) ? each : best));
    const base = { id: first.observation.id, name: formatObjectName(first), createdAt: timestamp };
    if (!first.observation.link) return base;
    // It has left an object, which may have been named after it.
    usedIdsAndNames ??= new Set(
      results
        .flatMap(({ photo }) => Object.values(photo.objectLinks ?? {}))
        .flatMap(({ identities }) => identities.flatMap(({ id, name }) => [id, name])),
    );
    let identity = base;
    for (let index = 2; usedIdsAndNames.has(identity.id) || usedIdsAndNames.has(identity.name); index++)
      identity = { ...base, id: `${base.id}:${index}`, name: `${base.name}-${index}` };
    return identity;
  };

  const changes = new Map<string, Record<string, ObjectLink>>();
  for (const [index, cluster] of clusters.entries()) {
    if (index % YIELD_INTERVAL === 0) await yieldPoint();
    const identities = identitiesByCluster.get(cluster) ?? [createIdentity(cluster)];
    identities.sort(compareIdentities);
    const reviewed = cluster.map(({ observation }) => observation).filter(({ review }) => getOwnStatus(review));
    for (const { photo, observation } of cluster) {
      const inheritedStatus = getOwnStatus(observation.review) ? undefined : getInheritedStatus(observation, reviewed);
      const link = inheritedStatus ? { identities, inheritedStatus } : { identities };
      if (isSameLink(observation.link, link)) continue;
      if (!changes.has(photo.id)) changes.set(photo.id, {});
      changes.get(photo.id)![observation.id] = link;
    }
  }
  return changes;
}

const memberIdCache = new WeakMap<ObjectLinks, Map<string, string[]>>();

/** Returns `observation` and the other observations of its object that are reviewed or reach their threshold. */
export function findObjectMembers(
  photos: readonly Photo[],
  observation: Observation,
  thresholds: DetectionFilter['confidenceThresholds'],
): Observation[] {
  // The links may not reflect a split yet.
  if (!observation.link || isSplitOff(observation.review)) return [observation];
  const objectId = getObjectId(observation);
  const members = [observation];
  for (const photo of photos) {
    const { objectLinks, run } = photo;
    if (!objectLinks || !run) continue;
    let memberIds = memberIdCache.get(objectLinks);
    if (!memberIds) {
      memberIds = Map.groupBy(Object.keys(objectLinks), (id) => objectLinks[id]!.identities[0]!.id);
      memberIdCache.set(objectLinks, memberIds);
    }
    for (const id of memberIds.get(objectId) ?? []) {
      const member = id === observation.id ? undefined : findObservation(photo, id);
      if (!member || isSplitOff(member.review)) continue;
      const classIndex = run.detections.classes[member.detectionIndex!]!;
      if (member.review || member.score! >= getClassThresholds(run.model, thresholds)[classIndex]!)
        members.push(member);
    }
  }
  return members;
}

/** Returns the union of two versions of a photo's links. Where both have an identity, `local`'s name is kept. */
export function mergeObjectLinks(local: ObjectLinks, incoming: ObjectLinks): ObjectLinks {
  const merged = { ...local };
  for (const [observationId, link] of Object.entries(incoming)) {
    const identities = [...link.identities, ...(local[observationId]?.identities ?? [])];
    const distinct = new Map(identities.map((identity) => [identity.id, identity]));
    merged[observationId] = {
      ...(local[observationId] ?? link),
      identities: [...distinct.values()].sort(compareIdentities),
    };
  }
  return merged;
}

/** Appends `surveyName` to each object name, so that it stays unique in another survey. */
export function qualifyObjectNames(links: ObjectLinks, surveyName: string): ObjectLinks {
  return Object.fromEntries(
    Object.entries(links).map(([observationId, link]) => {
      const identities = link.identities.map((identity) => ({ ...identity, name: `${identity.name} (${surveyName})` }));
      return [observationId, { ...link, identities }];
    }),
  );
}
