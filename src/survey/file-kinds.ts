import { splitExtension } from '../core/paths.ts';

export const SURVEY_EXTENSION = '.speck';

const parseExtensions = (list: string): Set<string> => new Set(list.split(' ').map((name) => `.${name}`));

const VIDEO_EXTENSIONS = parseExtensions('mp4 mov m4v webm mkv avi mts m2ts ts mpg wmv');
const JPEG_EXTENSIONS = parseExtensions('jpg jpeg jpe jfif');
const RAW_EXTENSIONS = parseExtensions('dng arw cr2 cr3 nef orf rw2 raf 3fr iiq gpr raw');
/** Includes formats that cannot be decoded, so that such a file fails with an error instead of being ignored. */
const PHOTO_EXTENSIONS = new Set([
  ...JPEG_EXTENSIONS,
  ...RAW_EXTENSIONS,
  ...parseExtensions('png webp avif tif tiff bmp gif heic heif jxl jp2'),
]);
/** Includes formats that cannot be read, so that the error can name a supported one. */
const AREA_EXTENSIONS = parseExtensions('geojson json kml kmz shp gpkg gpx');
const SIDECAR_EXTENSIONS = parseExtensions(
  'srt lrf lrv mrk thm scr xmp aae nav obs rtk bin dat db ini log tfw tifw tiffw jgw jpgw jpegw pgw pngw bpw gfw wld prj ovr msk xml shx dbf cpg qix',
);
const SYSTEM_DIRECTORY_PATTERN =
  /(^|\/)(__MACOSX|\$RECYCLE\.BIN|System Volume Information|@eaDir|\.Trash[^/]*|\.thumbnails)\//i;
const SYSTEM_FILE_PATTERN = /(^|\/)\.(_[^/]*|DS_Store)$/;

export type FileKind = 'photo' | 'video' | 'survey' | 'areas' | 'sidecar' | 'unknown' | 'other';

/** An unrecognized extension gives `unknown`, whose content should be sniffed, or `other` inside a directory. */
export function getFileKind(path: string, mimeType = ''): FileKind {
  const extension = splitExtension(path)[1].toLowerCase();
  if (SYSTEM_DIRECTORY_PATTERN.test(path) || SYSTEM_FILE_PATTERN.test(path) || SIDECAR_EXTENSIONS.has(extension))
    return 'sidecar';
  if (PHOTO_EXTENSIONS.has(extension) || mimeType.startsWith('image/')) return 'photo';
  if (VIDEO_EXTENSIONS.has(extension) || mimeType.startsWith('video/')) return 'video';
  if (path.includes('/')) return 'other';
  if (AREA_EXTENSIONS.has(extension)) return 'areas';
  return extension === SURVEY_EXTENSION ? 'survey' : 'unknown';
}

/** Returns the format of a raw file, such as "DNG", and undefined for any other file. */
export function getRawFormat(path: string): string | undefined {
  const extension = splitExtension(path)[1].toLowerCase();
  return RAW_EXTENSIONS.has(extension) ? extension.slice(1).toUpperCase() : undefined;
}

/** Returns the raw files of `paths` that have a JPEG with the same directory and stem. */
export function findRawFilesWithJpeg(paths: readonly string[]): Set<string> {
  const filterPaths = (extensionSet: Set<string>): string[] =>
    paths.filter((path) => extensionSet.has(splitExtension(path)[1].toLowerCase()));
  const jpegStems = new Set(filterPaths(JPEG_EXTENSIONS).map((path) => splitExtension(path)[0]));
  return new Set(filterPaths(RAW_EXTENSIONS).filter((path) => jpegStems.has(splitExtension(path)[0])));
}
