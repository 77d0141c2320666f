import type { FeatureLike } from 'ol/Feature.js';
import { Fill, Stroke, Style, Text } from 'ol/style.js';

export const PAPER_COLOR = '#eceae2';

interface StyleRule {
  /** Tested against a feature's layer name and kind, in the Protomaps, OpenMapTiles and Shortbread schemas. */
  pattern: RegExp;
  fill?: string;
  stroke: string;
  width?: number;
  lineDash?: number[];
}

/** The first match applies, and is drawn above later ones. An archive has no style, so the last rule takes any layer. */
const RULES: StyleRule[] = [
  { pattern: /boundar|admin/, stroke: '#9a7fa8', lineDash: [8, 3, 2, 3] },
  { pattern: /\b(path|track|trail|foot|cycle|bridle|steps)/, stroke: '#8a3b1e', width: 1.5, lineDash: [5, 3] },
  { pattern: /rail|transit|aerialway|ferry/, stroke: '#555', lineDash: [9, 4] },
  { pattern: /\b(motorway|trunk|primary|secondary|major|highway$)/, stroke: '#d9903a', width: 3.5 },
  { pattern: /road|street|transport|highway/, fill: '#dcd8d0', stroke: '#8c8880', width: 2 },
  { pattern: /building/, fill: '#c9c2b8', stroke: '#a69f95' },
  { pattern: /contour/, stroke: '#b98f62', width: 0.7 },
  { pattern: /wetland|marsh|swamp|glacier|\bice/, fill: '#d3e6e4', stroke: '#a9c7c4' },
  { pattern: /water|ocean|river|stream|lake/, fill: '#a9cfea', stroke: '#5b9bcf', width: 1.5 },
  { pattern: /wood|forest|scrub/, fill: '#bcd9ab', stroke: '#a5c493' },
  { pattern: /grass|meadow|park|farm|garden|reserve/, fill: 'rgb(208 228 180 / 0.6)', stroke: '#a5c493' },
  { pattern: /^(earth|land) /, fill: PAPER_COLOR, stroke: '#8c8880' },
  { pattern: /(?:)/, fill: 'rgb(150 140 120 / 0.14)', stroke: '#8c8880' },
];

const RULE_STYLES = RULES.map(({ fill, stroke, width = 1, lineDash }, index) => {
  // Land is the bottom layer, although its rule precedes the default.
  const zIndex = fill === PAPER_COLOR ? -RULES.length : -index;
  const line = new Style({ stroke: new Stroke({ color: stroke, width, lineDash }), zIndex });
  return { line, polygon: fill ? new Style({ fill: new Fill({ color: fill }), zIndex }) : line };
});

const createLabelStyle = (placement: 'point' | 'line'): Style =>
  new Style({
    text: new Text({
      font: '12px system-ui, sans-serif',
      placement,
      fill: new Fill({ color: '#2c2a26' }),
      stroke: new Stroke({ color: '#fff', width: 3 }),
      padding: [6, 6, 6, 6],
    }),
  });
const LABEL_STYLES = { point: createLabelStyle('point'), line: createLabelStyle('line') };

export function getVectorTileStyle(feature: FeatureLike): Style[] {
  const { layer, kind, class: className, highway, name, ele } = feature.getProperties();
  const type = feature.getGeometry()!.getType();
  const description = `${layer} ${kind ?? className ?? highway ?? ''}`.toLowerCase();
  const { line, polygon } = RULE_STYLES[RULES.findIndex(({ pattern }) => pattern.test(description))]!;
  const styles = type.endsWith('Point') ? [] : [type.endsWith('Polygon') ? polygon : line];
  const text = name ?? ele;
  if (text === undefined) return styles;
  const label = LABEL_STYLES[type.endsWith('LineString') ? 'line' : 'point'];
  label.getText()!.setText(String(text));
  return [...styles, label];
}
