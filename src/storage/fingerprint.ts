const SAMPLE_BYTES = 64 * 1024;
const MAX_FULL_HASH_BYTES = 32 * 1024 * 1024;
const JPEG_SOI_MARKER = 0xffd8;

/** Hashes samples of the file's content, since reading a whole memory card takes minutes. */
export async function computeFingerprint(file: File): Promise<string> {
  const parts = file.size < 2 ? [file.name] : await sampleFile(file);
  const digest = await crypto.subtle.digest('SHA-256', await new Blob(parts).arrayBuffer());
  return `${file.size}-${new BigUint64Array(digest, 0, 2).join('-')}`;
}

async function sampleFile(file: File): Promise<Blob[]> {
  // An edit to a JPEG changes all the following bytes, whereas uncompressed images can differ in only one region.
  const isJpeg = new DataView(await file.slice(0, 2).arrayBuffer()).getUint16(0) === JPEG_SOI_MARKER;
  if (file.size <= (isJpeg ? 2 * SAMPLE_BYTES : MAX_FULL_HASH_BYTES)) return [file];
  const count = isJpeg ? 2 : 128;
  return Array.from({ length: count }, (_, index) => {
    const start = Math.floor((index * (file.size - SAMPLE_BYTES)) / (count - 1));
    return file.slice(start, start + SAMPLE_BYTES);
  });
}
