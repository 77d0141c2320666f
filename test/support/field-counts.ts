import { countCrossings, filterCrossingsByDirection, getTrackLabel } from '../../src/counting/counts.ts';
import { getCrossingDirections, type CrossingDirection, type Zone } from '../../src/counting/zones.ts';
import { DEFAULT_FILTER } from '../../src/survey/survey.ts';
import type { TrackingResult } from '../../src/tracking/tracking-result.ts';

type Reference = Partial<Record<CrossingDirection, number>>;

function createReferenceGate(name: string, [ax, ay, bx, by]: number[], reference: Reference) {
  const points = [
    { x: ax!, y: ay! },
    { x: bx!, y: by! },
  ];
  return { zone: { id: name, kind: 'gate', name, frameTime: 0, points } satisfies Zone, reference };
}

/**
 * Model-labelled from slit scans of each gate and contact sheets, stabilized with OpenCV, without the app's detector or
 * tracker. A vehicle counts if its center crosses within the clip. The gates are in the first frame's pixels.
 */
export const REFERENCE_COUNTS = {
  'field/video/interchange_nadir_1080p.mp4': [
    createReferenceGate('West', [330, 562, 330, 652], { left: 3, right: 6 }),
    createReferenceGate('Mid west', [760, 565, 760, 648], { left: 2, right: 4 }),
    createReferenceGate('Mid east', [1180, 562, 1180, 640], { left: 3, right: 1 }),
    createReferenceGate('East', [1640, 552, 1640, 630], { left: 4, right: 2 }),
    createReferenceGate('North in', [965, 260, 1015, 266], { down: 4 }),
    createReferenceGate('North out', [1060, 270, 1130, 278], { up: 3 }),
    createReferenceGate('South in', [975, 735, 1025, 741], { up: 13 }),
    createReferenceGate('Ramp', [740, 382, 740, 422], { left: 4 }),
  ],
  // The drone rotates by 150° and descends by a third.
  'field/video/intersection_nadir_360p.mp4': [
    createReferenceGate('Upright', [320, 70, 320, 290], { left: 5, right: 5 }),
    createReferenceGate('Level', [215, 180, 425, 180], { up: 3, down: 4 }),
  ],
};

/** Labelled in the same way after the tracker's parameters were fixed. They are on the same clip, so partly the same cars. */
export const HELD_OUT_COUNTS: Partial<typeof REFERENCE_COUNTS> = {
  'field/video/interchange_nadir_1080p.mp4': [
    createReferenceGate('Far west', [130, 568, 130, 648], { left: 5, right: 5 }),
    createReferenceGate('Before the ramp', [540, 568, 540, 648], { right: 1 }),
    createReferenceGate('Bridge', [1000, 570, 1000, 640], { left: 4, right: 5 }),
    createReferenceGate('Viaduct', [1480, 560, 1480, 634], { left: 4 }),
    createReferenceGate('Far east', [1800, 548, 1800, 626], { left: 2, right: 5 }),
    createReferenceGate('Far north in, in shadow', [1000, 130, 1040, 136], { down: 4 }),
    createReferenceGate('Far north out', [1075, 150, 1150, 156], { up: 6 }),
    createReferenceGate('South out', [875, 720, 920, 726], { down: 3 }),
    createReferenceGate('Far south out', [830, 930, 875, 936], { down: 4 }),
  ],
};

/** Returns the counted and the reference number of vehicles, for each direction of each gate of a clip. */
export function compareCounts(
  clip: keyof typeof REFERENCE_COUNTS,
  trackingResult: TrackingResult,
  gates = REFERENCE_COUNTS[clip],
) {
  return gates.flatMap(({ zone, reference }) => {
    const [count] = countCrossings(trackingResult, [zone], DEFAULT_FILTER).zoneCounts;
    return getCrossingDirections(zone).map((direction) => {
      const crossings = filterCrossingsByDirection(count!, direction);
      const asPeople = crossings.filter(
        ({ trackIndex }) => getTrackLabel(trackingResult, trackIndex) === 'Person',
      ).length;
      const gate = `${zone.name}, ${direction}`;
      return { gate, reference: reference[direction] ?? 0, counted: crossings.length - asPeople, asPeople };
    });
  });
}
