import type { ReactNode } from 'react';
import { boxToRect, type Box, type Size } from '../../core/geometry.ts';
import { computeCropWindow, getSheetCell, SHEET_COLUMN_COUNT } from '../../media/image/crops.ts';
import { useObjectUrl } from '../common/use-object-url.ts';
import './viewer.css';

interface CropProps {
  /** The sheet at `getSheetCell(index).sheetIndex`. Undefined while it loads. */
  sheet: Blob | undefined;
  /** The index of `box` in the array passed to `createCropSheets`. */
  index: number;
  box: Box;
  imageSize: Size;
  color: string;
}

const formatPercent = (fraction: number): string => `${fraction * 100}%`;

/** Renders an object's crop and box, as a square that fills the parent's width. */
export function Crop({ sheet, index, box, imageSize, color }: CropProps): ReactNode {
  const url = useObjectUrl(sheet);
  const cell = getSheetCell(index);
  const window = computeCropWindow(box, imageSize);
  const rect = boxToRect(box);
  const sheetStyle = {
    width: formatPercent(SHEET_COLUMN_COUNT),
    left: formatPercent(-cell.column),
    top: formatPercent(-cell.row),
  };
  const boxStyle = {
    left: formatPercent((rect.x - window.x) / window.width),
    top: formatPercent((rect.y - window.y) / window.height),
    width: formatPercent(rect.width / window.width),
    height: formatPercent(rect.height / window.height),
    outlineColor: color,
  };
  return (
    <span className="crop">
      {url && <img src={url} alt="" draggable={false} style={sheetStyle} />}
      <span style={boxStyle} />
    </span>
  );
}
