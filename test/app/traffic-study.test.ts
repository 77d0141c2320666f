import { expect, test } from 'vitest';
import { MemoryStorage } from '../../src/app/node/memory-storage.ts';
import { attachSubtitles } from '../../src/app/attach-subtitles.ts';
import { updateTrafficSettings } from '../../src/app/traffic-study.ts';
import { createSurvey } from '../../src/storage/surveys.ts';
import { CLASS_PRESETS } from '../../src/survey/traffic-settings.ts';
import { openNodeSession } from '../support/node-session.ts';

function createInputFile(path: string, content: string | Uint8Array<ArrayBuffer>) {
  return { path, file: new File([content], path) };
}

const createSubtitles = (heightMeters: number) => `1\n00:00:00,000 --> 00:00:00,033\n[rel_alt: ${heightMeters}]\n`;

test('subtitles attach to their own video, in any letter case and encoding, also when added later', async () => {
  await using session = await openNodeSession();
  const firstCard = [createInputFile('DJI_0001.MP4', 'first'), createInputFile('card/DJI_0002.MP4', 'second')];
  const secondCard = [createInputFile('DJI_0001.MP4', 'the same name')];
  await session.addFiles(firstCard);
  await session.addFiles(secondCard);
  await attachSubtitles(session, [createInputFile('DJI_0001.SRT', createSubtitles(30))], secondCard);
  const outcomes = await attachSubtitles(
    session,
    [
      createInputFile('dji_0002.srt', new Uint8Array(Buffer.from(`\uFEFF${createSubtitles(20)}`, 'utf16le'))),
      createInputFile('DJI_0003.SRT', createSubtitles(1)),
      createInputFile('DJI_0001.SRT', ''),
    ],
    [],
  );
  expect(outcomes).toEqual({ attached: ['dji_0002.srt'], unmatched: ['DJI_0003.SRT'], unusable: ['DJI_0001.SRT'] });

  const { survey, videos } = session.store.state.getState();
  const heightsBySize: Record<number, number | undefined> = {};
  for (const { id, sizeBytes } of videos) {
    const { store } = await session.videoAnalyses.openAnalysis(survey!.id, id);
    heightsBySize[sizeBytes] = store.getState().telemetry?.samples[0]!.heightMeters;
  }
  expect(heightsBySize).toEqual({ 5: undefined, 6: 20, 13: 30 });
});

test('a new study starts with the classes of the last one, but not with its driving side', async () => {
  await using session = await openNodeSession();
  const { classes } = CLASS_PRESETS[1]!;
  await createSurvey(session.store);
  await updateTrafficSettings(session, { classes, drivingSide: 'left' });
  await createSurvey(session.store);
  await updateTrafficSettings(session, { binMinutes: 5 });
  const settings = session.store.state.getState().survey!.trafficSettings!;
  expect([settings.classes, settings.drivingSide]).toEqual([classes, undefined]);
});

test('two tabs that edit the classes at once keep both edits', async () => {
  const storage = new MemoryStorage();
  await using first = await openNodeSession({ storage });
  await createSurvey(first.store);
  await using second = await openNodeSession({ storage });
  const addClass = (session, name) =>
    updateTrafficSettings(session, ({ classes }) => ({ classes: [...classes, { ...classes[0], name, labels: [] }] }));
  await Promise.all([addClass(first, 'Tram'), addClass(second, 'Tractor')]);
  await first.store.loadSurvey();
  const { classes } = first.store.state.getState().survey!.trafficSettings!;
  expect(classes.map(({ name }) => name)).toEqual(expect.arrayContaining(['Tram', 'Tractor']));
});
