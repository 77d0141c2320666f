import { SurveySession } from '../../src/app/survey-session.ts';
import { createNodePlatform, type NodePlatformOptions } from '../../src/app/node/platform.ts';
import { readModelFiles } from '../../src/app/read-model-files.ts';
import { createTinyModel } from './tiny-model.ts';

/** Returns the tiny model's manifest and ONNX files. */
export function createTinyModelFiles(): File[] {
  const { manifest, files } = createTinyModel('accurate');
  const onnxFiles = [...files].map(([name, content]) => new File([content], name));
  return [new File([JSON.stringify(manifest)], 'manifest.json'), ...onnxFiles];
}

/** Opens a session in Node with the tiny model. An error that no caller awaits fails the test run. */
export async function openNodeSession(options: Partial<NodePlatformOptions> = {}): Promise<SurveySession> {
  const platform = createNodePlatform({ models: [await readModelFiles(createTinyModelFiles())], ...options });
  const session = await SurveySession.open(platform, { onError: (error) => void Promise.reject(error) });
  await session.waitUntilLoaded();
  return session;
}
