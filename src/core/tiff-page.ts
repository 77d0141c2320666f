/** Resolves to a TIFF whose first page is the directory at `pageOffset`. It copies only the header. */
export async function selectTiffPage(file: File, pageOffset: number): Promise<File> {
  const header = new DataView(await file.slice(0, 16).arrayBuffer());
  const isLittleEndian = header.getUint8(0) === 'I'.charCodeAt(0);
  const isBigTiff = header.getUint16(2, isLittleEndian) === 43;
  if (isBigTiff) header.setBigUint64(8, BigInt(pageOffset), isLittleEndian);
  else header.setUint32(4, pageOffset, isLittleEndian);
  return new File([header, file.slice(header.byteLength)], file.name, file);
}

/** A later page of a TIFF is an item of its own. Its fingerprint is the file's, with the offset of its directory. */
export function formatPageFingerprint(fileFingerprint: string, pageOffset: number): string {
  return `${fileFingerprint}@${pageOffset}`;
}

export function parseFingerprint(fingerprint: string): { fileFingerprint: string; pageOffset?: number } {
  const [fileFingerprint, pageOffset] = fingerprint.split('@');
  return { fileFingerprint: fileFingerprint!, pageOffset: pageOffset === undefined ? undefined : Number(pageOffset) };
}
