const TIMEOUT_MILLISECONDS = 20_000;

/** Fetches the tiles of an online base map. It is the only code whose policy allows another origin. */
export class TileService {
  /** Resolves to undefined where the server has no tile. The server must allow CORS. */
  async fetchTile(url: string): Promise<Blob | undefined> {
    const response = await fetch(url, { credentials: 'omit', signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
    if (response.status === 404 || response.status === 204) return;
    if (!response.ok) throw new Error(`The tile server answered with status ${response.status}.`);
    return response.blob();
  }
}
