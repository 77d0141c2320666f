import type { Box, Size } from '../core/geometry.ts';
import type { AnchorLayout } from './manifest.ts';

export interface AnchorGrid {
  count: number;
  /** Anchors are ordered by level, row, column and position in the cell. Computed on demand, since few are decoded. */
  getAnchor(index: number): Box;
}

/** Returns the anchors of a level's top left cell. */
function createCellAnchors(layout: AnchorLayout, level: number): Box[] {
  const stride = layout.strides[level]!;
  switch (layout.layout) {
    case 'grid': {
      const { anchorsPerSide, scale } = layout;
      return Array.from({ length: anchorsPerSide * anchorsPerSide }, (_, position) => ({
        cx: (((position % anchorsPerSide) + 0.5) / anchorsPerSide) * stride,
        cy: ((Math.floor(position / anchorsPerSide) + 0.5) / anchorsPerSide) * stride,
        w: scale * stride,
        h: scale * stride,
      }));
    }
    case 'torchvision':
      // torchvision centers anchors on the cell's corner, and rounds their corners to whole pixels.
      return layout.ratios.flatMap((ratio) =>
        layout.sizes[level]!.map((size) => ({
          cx: 0,
          cy: 0,
          w: 2 * roundHalfToEven(size / Math.sqrt(ratio) / 2),
          h: 2 * roundHalfToEven((size * Math.sqrt(ratio)) / 2),
        })),
      );
    case 'mmdetection': {
      const center = layout.centerOffset * stride;
      return layout.ratios.flatMap((ratio) =>
        Array.from({ length: layout.scalesPerOctave }, (_, scaleIndex) => {
          const size = stride * layout.octaveBaseScale * 2 ** (scaleIndex / layout.scalesPerOctave);
          return { cx: center, cy: center, w: size / Math.sqrt(ratio), h: size * Math.sqrt(ratio) };
        }),
      );
    }
  }
}

function roundHalfToEven(value: number): number {
  return value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

/** Creates the anchors for an input of the given size, padding included. */
export function createAnchorGrid(layout: AnchorLayout, { width, height }: Size): AnchorGrid {
  let count = 0;
  const levels = layout.strides.map((stride, level) => {
    const columnCount = Math.ceil(width / stride);
    const rowCount = Math.ceil(height / stride);
    // torchvision derives the step from the feature map's size, so it is smaller if the stride does not divide the
    // input.
    const [stepX, stepY] =
      layout.layout === 'torchvision'
        ? [Math.floor(width / columnCount), Math.floor(height / rowCount)]
        : [stride, stride];
    const cellAnchors = createCellAnchors(layout, level);
    const startIndex = count;
    count += columnCount * rowCount * cellAnchors.length;
    return { startIndex, endIndex: count, columnCount, stepX, stepY, cellAnchors };
  });
  return {
    count,
    getAnchor(index) {
      const { startIndex, columnCount, stepX, stepY, cellAnchors } = levels.find(({ endIndex }) => index < endIndex)!;
      const position = Math.floor((index - startIndex) / cellAnchors.length);
      const { cx, cy, w, h } = cellAnchors[(index - startIndex) % cellAnchors.length]!;
      return { cx: cx + (position % columnCount) * stepX, cy: cy + Math.floor(position / columnCount) * stepY, w, h };
    },
  };
}
