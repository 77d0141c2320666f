import { expect, test } from 'vitest';
import { sanitizePath, UniquePathAllocator } from '../../src/core/paths.ts';
import { findRawFilesWithJpeg, getFileKind } from '../../src/survey/file-kinds.ts';

test.each([
  ['DCIM/100MEDIA/DJI_0001.JPG', 'photo'],
  ['DCIM/IMG_1.HEIC', 'photo'],
  ['no extension', 'unknown'],
  ['DCIM/DJI_0002.MP4', 'video'],
  ['DCIM/DJI_0002.SRT', 'sidecar'],
  ['DCIM/._DJI_0001.JPG', 'sidecar'],
  ['__MACOSX/DJI_0001.JPG', 'sidecar'],
  ['DCIM/notes.pdf', 'other'],
  ['Ridge.speck', 'survey'],
  ['Segments.KMZ', 'areas'],
  ['plots.shp', 'areas'],
  ['plots.dbf', 'sidecar'],
  ['Capture/P0001.IIQ', 'photo'],
])('%s is a %s', (path, kind) => expect(getFileKind(path)).toBe(kind));

test('a raw file is skipped only if a JPEG has the same directory and stem', () => {
  expect([...findRawFilesWithJpeg(['a/1.JPG', 'a/1.DNG', 'a/1.ORF', 'a/2.DNG', 'b/1.DNG'])]).toEqual([
    'a/1.DNG',
    'a/1.ORF',
  ]);
});

test('allocated paths are unique case-insensitively', () => {
  const paths = new UniquePathAllocator(['a.jpg']);
  expect(['A.JPG', 'a.jpg', 'b/a.jpg'].map((path) => paths.allocatePath(path))).toEqual([
    'A (2).JPG',
    'a (3).jpg',
    'b/a.jpg',
  ]);
});

test.each([
  ['../../up.txt', '_/_/up.txt'],
  ['/etc/x', '_/etc/x'],
  ['C:\\a<b>"c".txt', 'C__a_b__c_.txt'],
  ['nul.txt', '_nul.txt'],
  ['🚁 Žuti.txt', '🚁 Žuti.txt'],
])('%s is sanitized to %s', (path, expected) => expect(sanitizePath(path)).toBe(expected));
