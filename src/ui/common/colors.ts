import { bundledModels } from '../../inference/bundled-models.ts';

/** Bright, and distinguishable with the common color vision deficiencies. The first has the highest contrast. */
const PALETTE = ['#ffe11a', '#f2a6d4', '#4cc3ff', '#9d9bff', '#ff8a3d', '#2fe0b0', '#c9f5e4', '#ff7085', '#ffffff'];

const bundledLabels = [...new Set(bundledModels.flatMap(({ manifest }) => manifest.classes.map(({ label }) => label)))];

/** Returns a color that depends only on `label`, and not on the model. */
export function getLabelColor(label: string): string {
  const bundledIndex = bundledLabels.indexOf(label);
  const index =
    bundledIndex >= 0
      ? bundledIndex
      : [...label].reduce((sum, character) => (sum * 31 + character.codePointAt(0)!) % 9973, 0);
  return PALETTE[index % PALETTE.length]!;
}
