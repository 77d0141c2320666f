const PUNCTUATION_BY_CODE: Record<string, string> = { Comma: ',', Period: '.' };

/** Maps a non-Latin key to the Latin one with the same `code`, so that shortcuts work in any keyboard layout. */
export function getShortcutKey({ key, code }: Pick<KeyboardEvent, 'key' | 'code'>): string {
  if (!/^(?!\p{Script=Latin})[\p{L}\p{M}]$/u.test(key)) return key;
  return /^Key(.)$/.exec(code)?.[1]!.toLowerCase() ?? PUNCTUATION_BY_CODE[code] ?? key;
}
