/** The format of `browser-storage.json` in test/fixtures. */
export interface StorageDump {
  localStorage: Record<string, string>;
  databases: {
    name: string;
    version: number;
    stores: { name: string; keyPath: string | string[]; rows: object[] }[];
  }[];
}

/**
 * Replaces the origin's storage with a dump, given as JSON text, and resolves to the decoded dump. It refers to nothing
 * outside itself, so that Playwright can evaluate it in a page.
 */
export async function restoreStorageDump(json: string): Promise<StorageDump> {
  const dump: StorageDump = JSON.parse(json, (_, value) => {
    if (!value?.$type) return value;
    const bytes = Uint8Array.fromBase64(value.base64);
    if (value.$type === 'Blob') return new Blob([bytes], { type: value.mimeType });
    if (value.$type === 'File') return new File([bytes], value.name, { type: value.mimeType });
    return new globalThis[value.$type](bytes.buffer);
  });
  const waitForRequest = <Result>(request: IDBRequest<Result>) =>
    new Promise<Result>((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });

  Object.assign(localStorage, dump.localStorage);
  for (const { name, version, stores } of dump.databases) {
    await waitForRequest(indexedDB.deleteDatabase(name));
    const request = indexedDB.open(name, version);
    request.onupgradeneeded = () => {
      for (const { name, keyPath, rows } of stores) {
        const store = request.result.createObjectStore(name, { keyPath });
        for (const row of rows) store.add(row);
      }
    };
    (await waitForRequest(request)).close();
  }
  return dump;
}
