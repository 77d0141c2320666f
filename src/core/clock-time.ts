// A clock time is a wall-clock reading without a time zone, in seconds since 1970-01-01 00:00 on the same clock. A
// study therefore shows the same times wherever it is opened.

/** Parses "2026-05-27 13:14" or "2026-05-27T13:14:22", with "-", "." or "/" in the date. Undefined if invalid. */
export function parseClockTime(text: string): number | undefined {
  const match = /^(\d{4})[-./](\d\d?)[-./](\d\d?)[ T](\d\d?):([0-5]\d)(?::([0-5]\d))?$/.exec(text);
  if (!match) return undefined;
  const [year, month, day, hours, minutes, seconds] = match.slice(1).map((part = '0') => Number(part));
  const date = new Date(Date.UTC(year!, month! - 1, day, hours, minutes, seconds));
  return date.getUTCMonth() === month! - 1 && date.getUTCDate() === day ? date.getTime() / 1000 : undefined;
}

/** Returns the reading of this device's clock at `instant`. */
export function toLocalClockTime(instant: Date): number {
  return instant.getTime() / 1000 - 60 * instant.getTimezoneOffset();
}

const FORMAT_RANGES = { date: [0, 10], minutes: [11, 16], seconds: [11, 19], iso: [0, 19] } as const;

/** Returns "2026-05-27", "13:14", "13:14:22" or "2026-05-27T13:14:22". */
export function formatClockTime(clockTime: number, format: keyof typeof FORMAT_RANGES): string {
  return new Date(1000 * clockTime).toISOString().slice(...FORMAT_RANGES[format]);
}
