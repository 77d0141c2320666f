/** The root font size at the browser's default text size. */
const DEFAULT_ROOT_FONT_PIXELS = 14;

/** Scales a length that holds text, for a virtual list, by the user's text size. */
export function scaleByTextSize(pixels: number): number {
  const rootFontPixels = parseFloat(getComputedStyle(document.documentElement).fontSize);
  return Math.ceil(pixels * Math.max(1, rootFontPixels / DEFAULT_ROOT_FONT_PIXELS));
}
