import { countBy } from '../../core/collections.ts';
import type { Point } from '../../core/geometry.ts';
import type { Arm, Junction, Movement } from '../../counting/study/junction.ts';
import type { StudySummary } from '../../counting/study/summary.ts';

/** The side of the square diagram, in SVG units. */
export const DIAGRAM_SIDE = 560;
/** The distance of the arms from the center. */
const RADIUS = 165;
const MAX_NAME_LENGTH = 30;
const ARM_HUES = [212, 22, 145, 292, 180, 340, 95, 52];

/** Returns a CSS color whose hue identifies the approach, and whose lightness identifies the turn. */
export function getMovementColor({ arms }: Junction, { fromArmIndex, toArmIndex }: Movement, isOnDark = false): string {
  const offset = (toArmIndex - fromArmIndex + arms.length) % arms.length;
  const hue = ARM_HUES[fromArmIndex % ARM_HUES.length]! + [0, -14, 0, 14][offset % 4]!;
  return `hsl(${hue},${offset === 0 ? 25 : isOnDark ? 90 : 62}%,${[55, 64, 48, 36][offset % 4]! + (isOnDark ? 16 : 0)}%)`;
}

/** Returns each arm's angle in degrees clockwise from the right: snapped to a multiple of 90° if these are distinct. */
function layOutArms(arms: readonly Arm[]): number[] {
  const angles = arms.map(({ outwardNormal: { x, y } }) => (Math.atan2(y, x) * 180) / Math.PI);
  const snapped = angles.map((angle) => (90 * Math.round(angle / 90) + 360) % 360);
  if (new Set(snapped).size === arms.length) return snapped;
  return arms.map((_, index) => (snapped[0]! + (360 * index) / arms.length) % 360);
}

function escapeText(text: string): string {
  // XML cannot represent control characters or lone surrogates.
  return text.replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, ' ').replace(/[&<>]/g, (letter) => `&#${letter.charCodeAt(0)};`);
}

/** Returns a standalone SVG of the vehicles in each movement, oriented like the video. */
export function renderTurningDiagram({ study: { junction }, countedPassages, drivingSide }: StudySummary): string {
  const { arms, movements } = junction;
  const counts = countBy(countedPassages, ({ movement }) => movement!);
  const maxCount = Math.max(1, ...counts.values());
  const angles = layOutArms(arms);
  const side = drivingSide === 'right' ? 1 : -1;
  // The inbound lanes of an arm must fit in its sector.
  const laneSpacing = Math.min(32, (RADIUS * Math.tan(Math.PI / Math.max(4, arms.length))) / (arms.length + 0.6));
  /** `lateral` is positive towards the inbound curb. */
  const locatePoint = (armIndex: number, radius: number, lateral: number): Point => {
    const angle = (angles[armIndex]! * Math.PI) / 180;
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    return { x: radius * cos + side * lateral * sin, y: radius * sin - side * lateral * cos };
  };
  const formatPoint = (...location: Parameters<typeof locatePoint>): string => {
    const { x, y } = locatePoint(...location);
    return `${x.toFixed(1)},${y.toFixed(1)}`;
  };
  const renderText = (position: string, text: string | number, attributes = '', rotation = 0): string =>
    `<text transform="translate(${position}) rotate(${rotation})" y="5" ${attributes}>${escapeText(String(text))}</text>`;
  const sumCounts = (selected: Movement[]): number => selected.reduce((sum, each) => sum + (counts.get(each) ?? 0), 0);

  const flows = movements.map((movement) => {
    const { fromArmIndex: from, toArmIndex: to } = movement;
    const count = counts.get(movement) ?? 0;
    // Lanes from the center line: the U-turn, the turn across oncoming traffic, and so on to the curb.
    const lane = (side * (to - from) + arms.length) % arms.length;
    const [inbound, outbound] = [laneSpacing * (lane + 0.6), -laneSpacing * (0.9 + 0.45 * lane)];
    const controlRadius = RADIUS * (lane === 0 || lane === arms.length - 1 ? 0.68 : 0.3);
    const curve = `M${formatPoint(from, RADIUS, inbound)}C${formatPoint(from, controlRadius, inbound)} ${formatPoint(to, controlRadius, outbound)} ${formatPoint(to, RADIUS, outbound)}`;
    const width = 1.5 + (9 * count) / maxCount;
    const head = [
      formatPoint(to, RADIUS - 1, outbound - width / 2 - 3),
      formatPoint(to, RADIUS + 11, outbound),
      formatPoint(to, RADIUS - 1, outbound + width / 2 + 3),
    ];
    const color = getMovementColor(junction, movement);
    const label = renderText(
      formatPoint(from, RADIUS + 20, inbound),
      count,
      count > 0 ? 'font-weight="600"' : 'fill="#667"',
    );
    return count > 0
      ? `<path d="${curve}" fill="none" stroke="${color}" stroke-width="${width.toFixed(1)}" opacity="0.9"/><polygon points="${head.join(' ')}" fill="${color}"/>${label}`
      : `<path d="${curve}" fill="none" stroke="#c9ced4" stroke-dasharray="3 4"/>${label}`;
  });
  const captions = arms.map(({ zone: { name } }, index) => {
    const rotation = ((angles[index]! + 179) % 180) - 89 + (angles[index] === 180 ? -180 : 0);
    const entering = sumCounts(movements.filter(({ fromArmIndex }) => fromArmIndex === index));
    const leaving = sumCounts(movements.filter(({ toArmIndex }) => toArmIndex === index));
    const shortName = name.length > MAX_NAME_LENGTH ? `${name.slice(0, MAX_NAME_LENGTH - 1)}…` : name;
    return (
      renderText(formatPoint(index, RADIUS + 88, 0), shortName, 'font-size="17" font-weight="700"', rotation) +
      renderText(formatPoint(index, RADIUS + 64, 0), `${entering} in, ${leaving} out`, 'fill="#4d5661"', rotation)
    );
  });
  const corner = -DIAGRAM_SIDE / 2;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${DIAGRAM_SIDE}" height="${DIAGRAM_SIDE}" viewBox="${corner} ${corner} ${DIAGRAM_SIDE} ${DIAGRAM_SIDE}" font-family="system-ui, sans-serif" font-size="14" text-anchor="middle" fill="#14181c"><rect x="${corner}" y="${corner}" width="100%" height="100%" fill="#fff"/>${flows.join('')}${captions.join('')}</svg>`;
}
