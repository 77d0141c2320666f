/** Formats seconds as "1:05" or "1:02:05", with `decimals` decimal places. */
export function formatTimecode(seconds: number, decimals = 0): string {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const secondsText = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, '0');
  return hours > 0 ? `${hours}:${String(minutes).padStart(2, '0')}:${secondsText}` : `${minutes}:${secondsText}`;
}

/** Parses "65", "1:05", "1:05.5", "1:05,5" or "0:01:05" to seconds. Returns undefined for any other text. */
export function parseTimecode(text: string): number | undefined {
  const normalized = text.normalize('NFKC').replace(/\s/g, '').replace(',', '.');
  if (!/^\d+(:[0-5]?\d){0,2}(\.\d+)?$/.test(normalized)) return undefined;
  return normalized.split(':').reduce((seconds, part) => seconds * 60 + Number(part), 0);
}
