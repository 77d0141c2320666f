import type { Observation } from '../../survey/observations.ts';

/** Returns `kind` and the lowest unused number from `first`, such as "Gate 3". */
export function generateUniqueName(kind: string, items: readonly { name: string }[], first = 1): string {
  const usedNames = new Set(items.map(({ name }) => name));
  let number = first;
  while (usedNames.has(`${kind} ${number}`)) number++;
  return `${kind} ${number}`;
}

export function formatCount(count: number, singular: string, plural = `${singular}s`): string {
  return `${count.toLocaleString()} ${count === 1 ? singular : plural}`;
}

export function formatScore({ score }: Pick<Observation, 'score'>): string {
  return score === undefined ? 'added' : `${Math.round(score * 100)}%`;
}

export function formatObservation(observation: Observation): string {
  return `${observation.label} ${formatScore(observation)}`;
}

export function formatDuration(milliseconds: number): string {
  const minutes = Math.round(milliseconds / 60_000);
  if (milliseconds < 57_000) return `${Math.max(1, Math.round(milliseconds / 5000)) * 5} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Lists the first three names and counts the rest. */
export function formatTruncatedList(names: readonly string[]): string {
  const firstNames = names.slice(0, 3).join(', ');
  return names.length > 3 ? `${firstNames} and ${(names.length - 3).toLocaleString()} more` : firstNames;
}

const formatWithUnit = (value: number, unit: string, digits = 2): string =>
  `${value.toLocaleString(undefined, { maximumSignificantDigits: digits })}\u00a0${unit}`;

export function formatLength(meters: number): string {
  if (meters < 1) return formatWithUnit(100 * meters, 'cm');
  return meters < 1000 ? formatWithUnit(meters, 'm') : formatWithUnit(meters / 1000, 'km');
}

/** Adds Fahrenheit for US English, which many browsers elsewhere also report. */
export function formatTemperature(celsius: number): string {
  const text = `${celsius.toLocaleString(undefined, { minimumFractionDigits: 1, maximumFractionDigits: 1 })}\u00a0°C`;
  return navigator.language === 'en-US' ? `${text} (${Math.round(1.8 * celsius + 32)}\u00a0°F)` : text;
}

/** Rounds up from the one decimal that exports have. */
export function formatRadius(meters: number): string {
  return `±\u00a0${Math.ceil(meters - 0.05).toLocaleString()}\u00a0m`;
}

export function formatArea(squareMeters: number): string {
  if (squareMeters < 1e4) return formatWithUnit(squareMeters, 'm²', 3);
  return squareMeters < 1e6
    ? formatWithUnit(squareMeters / 1e4, 'ha', 3)
    : formatWithUnit(squareMeters / 1e6, 'km²', 3);
}

export function formatInterval(seconds: number): string {
  if (seconds < 60) return `${seconds} s`;
  return seconds < 3600 ? `${seconds / 60} min` : `${seconds / 3600} h`;
}
