/** Parses "3.5" or "3,5". Returns undefined for zero and for any other text, including the ambiguous "1,000". */
export function parsePositiveNumber(text: string): number | undefined {
  const normalized = text.normalize('NFKC').trim();
  if (!/^\d{0,6}(\.\d+|,\d{1,2})?$/.test(normalized)) return undefined;
  return Number(normalized.replace(',', '.')) || undefined;
}
