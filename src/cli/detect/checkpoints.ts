import { createHash } from 'node:crypto';
import { appendFileSync, openAsBlob } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import packageJson from '../../../package.json' with { type: 'json' };
import type { DetectImageOptions } from '../../app/detector.ts';
import { InProcessDetector, type InProcessDetectorOptions } from '../../app/in-process-detector.ts';
import type { DetectionSettings } from '../../detection/settings.ts';
import type { TileCache, TileResult } from '../../detection/tiled-inference.ts';
import type { ImageDetectionResult } from '../../pipeline/photo-pipeline.ts';
import { computeFingerprint } from '../../storage/fingerprint.ts';
import { parseTypedJson, serializeTypedJson } from '../../storage/typed-json.ts';
import { writeFileAtomically } from './output.ts';

export interface CheckpointOptions {
  directory: string;
  includesCrops: boolean;
  /** Called when a part of a file's result is read from disk. `fraction` is from 0 to 1. */
  onRestore(fingerprint: string, fraction: number): void;
}

/** A checkpoint is one line of typed JSON, followed by the bytes that it references. */
async function readCheckpoint(path: string): Promise<ImageDetectionResult> {
  const bytes = await (await openAsBlob(path)).bytes();
  const lineEnd = bytes.indexOf('\n'.charCodeAt(0));
  const json = new TextDecoder().decode(bytes.subarray(0, lineEnd));
  return parseTypedJson(json, bytes.buffer.slice(lineEnd + 1)) as ImageDetectionResult;
}

/** A file of finished tiles, with one line of JSON for each. A line that an interruption truncated is ignored. */
class TileJournal implements TileCache {
  /** Whether every tile so far was in the file. */
  isReplaying = true;
  readonly #path: string;
  readonly #results = new Map<string, TileResult>();

  private constructor(path: string) {
    this.#path = path;
  }

  static async open(path: string): Promise<TileJournal> {
    const journal = new TileJournal(path);
    for (const line of (await readFile(path, 'utf8').catch(() => '')).split('\n')) {
      try {
        journal.#results.set(...(JSON.parse(line) as [string, TileResult]));
      } catch {
        continue;
      }
    }
    return journal;
  }

  get(key: string): TileResult | undefined {
    return this.#results.get(key);
  }

  set(key: string, result: TileResult): void {
    this.isReplaying = false;
    appendFileSync(this.#path, `\n${JSON.stringify([key, result])}`);
  }
}

/** Saves each tile's and each file's result to disk, and reuses it if the file, the model and the settings are all unchanged. */
export class CheckpointingDetector extends InProcessDetector {
  readonly #checkpoints: CheckpointOptions;

  constructor(options: InProcessDetectorOptions, checkpoints: CheckpointOptions) {
    super(options);
    this.#checkpoints = checkpoints;
  }

  override async detectImage(
    file: File,
    settings: DetectionSettings,
    options: DetectImageOptions = {},
  ): Promise<ImageDetectionResult> {
    const { directory, includesCrops, onRestore } = this.#checkpoints;
    const { kind: backendKind, runtime } = await this.waitUntilReady();
    // The fingerprint only samples a large file, so the modification time is part of the key too.
    const fingerprint = await computeFingerprint(file);
    const fileKey = [fingerprint, file.lastModified];
    const key = [
      packageJson.version,
      this.manifest,
      backendKind,
      runtime,
      settings,
      { ...options, signal: 0 },
      includesCrops,
      fileKey,
    ];
    const path = join(directory, createHash('sha256').update(JSON.stringify(key)).digest('hex'));
    const restored = await readCheckpoint(path).catch(() => undefined);
    if (restored) {
      onRestore(fingerprint, 1);
      return restored;
    }
    const journalPath = `${path}.tiles`;
    const tileCache = await TileJournal.open(journalPath);
    const onProgress: DetectImageOptions['onProgress'] = (progress) => {
      if (tileCache.isReplaying && progress.fraction > 0) onRestore(fingerprint, progress.fraction);
      options.onProgress?.(progress);
    };
    const result = await super.detectImage(file, settings, { ...options, includesCrops, tileCache, onProgress });
    const { json, chunks } = serializeTypedJson(result);
    await writeFileAtomically(path, new Blob([json, '\n', ...chunks]), directory);
    await rm(journalPath, { force: true });
    return result;
  }
}
