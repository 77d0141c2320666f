import type { Pixels } from '../core/raster.ts';
import { backendErrors } from '../detection/errors.ts';
import type { Network, NetworkOutput } from '../detection/network.ts';
import { Stopwatch } from '../detection/stopwatch.ts';

const GPU_TEST_IMAGE_SIZE = 128;
/** For both logits and deltas. Rounding to float16 causes under a tenth of this. */
const MAX_GPU_RMS_DIFFERENCE = 0.25;
/** Nearly every anchor of any image is background for nearly every class, so the mean logit lies in this range. */
const MEAN_LOGIT_RANGE = { min: -50, max: -1.5 };
/** A prime, so that the sample covers every class. */
const LOGIT_SAMPLE_STRIDE = 61;
/** float16 cannot resolve lower probabilities. */
const MIN_COMPARED_SCORE = 1e-6;

/** Returns a deterministic image of colored blocks, each the size of a small object. */
export function createTestImage(size: number): Pixels {
  const data = Uint8ClampedArray.from({ length: size * size * 4 }, (_, index) => {
    const [x, y, channel] = [(index >> 2) % size, Math.floor((index >> 2) / size), index & 3];
    const block = Math.floor(x / 11) + 17 * Math.floor(y / 7);
    return channel === 3 ? 255 : 40 + ((block * block * 31 + block * channel * 23) % 170);
  });
  return { data, width: size, height: size };
}

function computeRmsDifference(first: Float32Array, second: Float32Array): number {
  return Math.sqrt(first.reduce((sum, value, index) => sum + (value - second[index]!) ** 2, 0) / first.length);
}

/** Returns the outputs on a logarithmic scale. Of rows, only the scores, since near ties may swap their boxes. */
function getComparableValues(output: NetworkOutput): Float32Array[] {
  if ('logits' in output) return [output.logits, output.deltas];
  const { layout, values, dims } = output;
  const toLogScale = (offset: number) => (value: number) => Math.log(Math.abs(value) + offset);
  if (layout === 'rows')
    return [values.filter((_, index) => index % dims[1] === 4).map(toLogScale(MIN_COMPARED_SCORE))];
  return [
    values.slice(0, 4 * dims[1]).map(toLogScale(1)),
    values.slice(4 * dims[1]).map(toLogScale(MIN_COMPARED_SCORE)),
  ];
}

export async function hasMatchingOutputs(
  network: Network,
  reference: Network,
  image: Pixels,
  maxRmsDifference: number,
): Promise<boolean> {
  const actual = getComparableValues(await network.run(image, new Stopwatch()));
  const expected = getComparableValues(await reference.run(image, new Stopwatch()));
  return actual.every((values, index) => computeRmsDifference(values, expected[index]!) <= maxRmsDifference);
}

/** Throws if the two networks disagree on a test image. Some GPU drivers return wrong values without an error. */
export async function verifyGpuOutput(gpuNetwork: Network, cpuNetwork: Network): Promise<void> {
  const image = createTestImage(GPU_TEST_IMAGE_SIZE);
  if (!(await hasMatchingOutputs(gpuNetwork, cpuNetwork, image, MAX_GPU_RMS_DIFFERENCE)))
    throw backendErrors.createError('gpu-mismatch');
}

/** Throws if `logits` are constant, not numbers, or noise, which must not pass for a search's result. */
export function assertPlausibleLogits(logits: Float32Array): void {
  let [sum, count, isConstant] = [0, 0, true];
  for (let index = 0; index < logits.length; index += LOGIT_SAMPLE_STRIDE, count++) {
    sum += logits[index]!;
    isConstant &&= logits[index] === logits[0];
  }
  const isInRange = sum / count > MEAN_LOGIT_RANGE.min && sum / count < MEAN_LOGIT_RANGE.max;
  if (isConstant || !isInRange) throw backendErrors.createError('implausible-output');
}
