import { wrap, type Remote } from 'comlink';
import { WorkerDetector } from '../../../src/app/browser/worker-detector.ts';
import type { Detector, DetectorOptions } from '../../../src/app/detector.ts';
import { boxToRect } from '../../../src/core/geometry.ts';
import { getBox } from '../../../src/detection/detections.ts';
import { parseManifest } from '../../../src/detection/manifest.ts';
import { DEFAULT_DETECTION_SETTINGS, type DetectionSettings } from '../../../src/detection/settings.ts';
import { bundledModels } from '../../../src/inference/bundled-models.ts';
import type { Peer } from '../../bench/peers/worker.ts';

const getSelectedFiles = (id: string) => [...document.querySelector<HTMLInputElement>(`#${id}`)!.files!];

async function findModel(id: string | undefined) {
  const files = new Map(getSelectedFiles('model').map((file) => [file.name, file]));
  if (files.has('manifest.json')) {
    const manifest = parseManifest(JSON.parse(await files.get('manifest.json')!.text()));
    const entries = Object.entries(manifest.files).map(([precision, { path }]) => [precision, files.get(path)]);
    const litertFile = files.get(manifest.litertFile?.path ?? '');
    return { manifest, files: Object.fromEntries(entries), litertUrl: litertFile && URL.createObjectURL(litertFile) };
  }
  const model = bundledModels.find(({ manifest }) => (id ? manifest.id === id : manifest.defaultFor === 'photos'));
  if (model) return model;
  throw new Error(
    `There is no model "${id}". Bundled: ${bundledModels.map(({ manifest }) => manifest.id).join(', ')}.`,
  );
}

let detector: Detector | undefined;
const peers = new Map<string, Remote<Peer>>();

export const harness = {
  /** The runtime is fixed, since a trial would change it between two calls. */
  async loadModel(
    id: string | undefined,
    {
      usesVerifier = true,
      runtime = 'litert',
      ...request
    }: Omit<DetectorOptions, 'model'> & { usesVerifier?: boolean },
  ) {
    detector?.dispose();
    const model = await findModel(id);
    detector = new WorkerDetector({
      model: usesVerifier ? model : { ...model, verifier: undefined },
      runtime,
      ...request,
    });
    return { manifest: detector.manifest, backend: await detector.waitUntilReady() };
  },

  async detectFile(settings: Partial<DetectionSettings>, includesCrops: boolean) {
    const start = performance.now();
    const { detections, timings, size } = await detector!.detectImage(
      getSelectedFiles('image')[0]!,
      { ...DEFAULT_DETECTION_SETTINGS, ...settings },
      { includesCrops },
    );
    const ms = performance.now() - start;
    const rows = Array.from(detections.scores, (score, index) => {
      const { x, y, width, height } = boxToRect(getBox(detections, index));
      return [x, y, width, height, score, detections.classes[index]!].map((value) => Number(value.toFixed(4)));
    });
    // Playwright serializes one string much faster than thousands of arrays.
    const embeddings = detections.embeddings && new Uint8Array(detections.embeddings.buffer).toBase64();
    return { rows: JSON.stringify(rows), embeddings, timings, size, ms, backend: await detector!.waitUntilReady() };
  },

  /** Runs the selected ONNX or LiteRT file on the selected image, with the loaded model's backend and thread count. */
  async runPeer() {
    const file = getSelectedFiles('model')[0]!;
    if (!peers.has(file.name)) {
      const worker = new Worker(new URL('../../bench/peers/worker.ts', import.meta.url), { type: 'module' });
      peers.set(file.name, wrap<Peer>(worker));
    }
    return peers.get(file.name)!.run(file, getSelectedFiles('image')[0]!, await detector!.waitUntilReady());
  },
};

Object.assign(window, { harness });
