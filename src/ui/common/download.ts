export function downloadBlob(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  // The save dialog may still be open.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
