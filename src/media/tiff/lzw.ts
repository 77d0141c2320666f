const CLEAR_CODE = 256;
const END_CODE = 257;
/** Some writers emit the clear code only after the table exceeds 4096 entries. */
const MAX_CODE_COUNT = 5120;

/** The offset and length of each code's byte sequence in the output. */
const codeOffsets = new Int32Array(MAX_CODE_COUNT);
const codeLengths = new Int32Array(MAX_CODE_COUNT);

/** Decodes TIFF LZW data to at most `length` bytes. Terminates on any input. */
export function decodeLzw(bytes: Uint8Array, length: number): Uint8Array {
  const output = new Uint8Array(length);
  let outputLength = 0;
  let nextCode = END_CODE + 1;
  let codeWidth = 9;
  for (let inputOffset = 0, bitBuffer = 0, bufferedBitCount = 0; outputLength < length;) {
    for (; bufferedBitCount < codeWidth; bufferedBitCount += 8) bitBuffer = (bitBuffer << 8) | bytes[inputOffset++]!;
    bufferedBitCount -= codeWidth;
    const code = (bitBuffer >> bufferedBitCount) & ((1 << codeWidth) - 1);
    if (code === END_CODE || inputOffset > bytes.length) break;
    if (code === CLEAR_CODE) {
      nextCode = END_CODE + 1;
      codeWidth = 9;
      continue;
    }
    if (code >= nextCode || nextCode === MAX_CODE_COUNT) throw new Error('an LZW code is out of range');

    const start = outputLength;
    if (code < CLEAR_CODE) output[outputLength++] = code;
    else {
      const end = Math.min(length, outputLength + codeLengths[code]!);
      for (let sourceOffset = codeOffsets[code]!; outputLength < end;) output[outputLength++] = output[sourceOffset++]!;
    }
    // The new entry is this sequence plus the first byte of the next.
    codeOffsets[nextCode] = start;
    codeLengths[nextCode] = outputLength - start + 1;
    if (++nextCode === 1 << codeWidth && codeWidth < 12) codeWidth++;
  }
  return output.subarray(0, outputLength);
}
