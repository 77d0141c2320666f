import type { CrossingDirection } from '../../../counting/zones.ts';

export const DIRECTION_LABELS: Record<CrossingDirection, string> = {
  left: '← Left',
  right: '→ Right',
  up: '↑ Up',
  down: '↓ Down',
  in: 'In',
  out: 'Out',
  inside: 'Began in',
};

export const ZONE_KIND_LABELS = { gate: 'Gate', zone: 'Zone' };
