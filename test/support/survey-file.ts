import { createZip } from '../../src/core/zip.ts';
import { codecs, CURRENT_VERSION } from '../../src/storage/codecs/index.ts';
import { serializeTypedJson } from '../../src/storage/typed-json.ts';
import type { Photo } from '../../src/survey/survey.ts';
import { TEST_SURVEY } from './surveys.ts';

/** A survey file laid out as docs/formats.md describes. Every crop sheet and preview is `jpeg`. */
export async function createSurveyFileFixture(photos: Photo[], jpeg: Uint8Array, version = CURRENT_VERSION) {
  const index = {
    format: 'speck-survey',
    version,
    survey: codecs.surveyCodec.encode(TEST_SURVEY),
    items: photos.map(({ id }) => id),
  };
  const files: Record<string, Uint8Array> = { 'survey.json': new TextEncoder().encode(JSON.stringify(index)) };
  const blob = new Blob([jpeg as BlobPart]);
  for (const photo of photos) {
    const { id, run } = photo;
    const length = Math.ceil((run?.detections.scores.length ?? 0) / 16);
    const names = run ? ['preview', ...Array.from({ length }, (_, sheet) => `sheet-${run.id}-${sheet}`)] : [];
    const images = names.map((name) => ({ name, blob }));
    const { json, chunks } = serializeTypedJson({
      item: codecs.itemCodec.encode(photo),
      run: run && codecs.runCodec.encode(run),
      decisions: photo.reviews.map((review) => codecs.reviewCodec.encode(review)),
      analysis: photo.analysis,
      pictures: images,
    });
    files[`${id}/item.json`] = new TextEncoder().encode(json);
    files[`${id}/data.bin`] = new Uint8Array(await new Blob(chunks).arrayBuffer());
  }
  return (await createZip(Object.entries(files).map(([path, bytes]) => ({ path, bytes })))).bytes();
}
