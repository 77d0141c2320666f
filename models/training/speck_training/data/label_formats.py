"""Parses annotations in the VisDrone, COCO and YOLO formats. An annotation that cannot be resolved is an error."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import yaml
from pydantic import BaseModel, ConfigDict, FiniteFloat, TypeAdapter, ValidationError

from speck_training.data.images import find_images, read_image_size
from speck_training.errors import InputError
from speck_training.files import list_files, read_json, read_text
from speck_training.recipe import ClassName, describe_validation_error, normalize_name

VISDRONE_CLASSES = [
    "pedestrian",
    "people",
    "bicycle",
    "car",
    "van",
    "truck",
    "tricycle",
    "awning-tricycle",
    "bus",
    "motor",
]
VISDRONE_IGNORED_CATEGORIES = (0, 11)
MAX_YOLO_COORDINATE = 1.5  # a larger value is in pixels, not normalized
CLASS_NAMES_ADAPTER = TypeAdapter(dict[int, ClassName])


class CocoRecord(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class CocoImage(CocoRecord):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class CocoCategory(CocoRecord):
    id: str
    name: ClassName


class CocoAnnotation(CocoRecord):
    image_id: str
    category_id: str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool | None = None


class CocoDocument(BaseModel):
    images: list[CocoImage]
    categories: list[CocoCategory]
    annotations: list[CocoAnnotation]


class Annotation(NamedTuple):
    class_name: str | None  # None for an ignore region
    left: float
    top: float
    width: float
    height: float


@dataclass
class ParsedDirectory:
    class_names: list[str]
    annotations: dict[Path, list[Annotation]]  # by image path
    warnings: list[str]


def parse_directory(directory: Path) -> ParsedDirectory:
    """Detects the label format from the files in `directory`."""
    image_paths = find_images(directory)
    if label_paths := list_files(directory, "annotations/*.txt"):
        return _parse_visdrone(directory, image_paths, label_paths)
    documents = {
        path: document
        for path in list_files(directory, "*.json", "annotations/*.json")
        if isinstance(document := read_json(path), dict) and "annotations" in document
    }
    if len(documents) > 1:
        file_names = ", ".join(path.name for path in documents)
        raise InputError(f"{directory} contains several COCO files ({file_names}). Keep one per directory.")
    if documents:
        return _parse_coco(*documents.popitem(), image_paths)
    if (class_names := _read_yolo_class_names(directory)) is not None:
        return _parse_yolo(directory, image_paths, class_names)
    raise InputError(
        f"{directory} contains no labels. Expected annotations/*.txt (VisDrone), a .json file (COCO), "
        "or label files with class names in data.yaml, classes.txt or a .names file (YOLO)."
    )


def _fold_name(name: object) -> str:
    """Returns a key that ignores case and Unicode form, as the file systems of Windows and macOS do."""
    return normalize_name(str(name)).casefold()


def _parse_rows(path: Path, rows: Iterable[list[str]]) -> Iterator[tuple[str, list[float]]]:
    """Yields the location and the numbers of each non-empty row. A decimal comma is accepted."""
    for line_number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if not cells:
            continue
        location = f"{path}, line {line_number}"
        try:
            values = [float(cell.replace(",", ".")) for cell in cells]
        except ValueError as error:
            raise InputError(f"{location}: expected only numbers, found {cells}.") from error
        if not all(map(math.isfinite, values)):
            raise InputError(f"{location}: expected finite numbers, found {cells}.")
        yield location, values


def _reject_orphans(label_paths: set[Path]) -> None:
    if label_paths:
        raise InputError(f"{len(label_paths)} label files have no image, such as {min(label_paths)}.")


def _read_visdrone_file(path: Path) -> Iterator[Annotation]:
    text = read_text(path)
    delimiter = match[1] if (match := re.search(r'[\d"] *([;\t]) *["\d]', text)) else ","
    rows = list(csv.reader(text.split("\n"), delimiter=delimiter, skipinitialspace=True))
    digit_group_pattern = r"[1-9]\d?,\d{3}" if delimiter == "," else r"[1-9]\d?[.,]\d{3}"
    for line_number, row in enumerate(rows, 1):
        if cell := next((cell for cell in row if re.fullmatch(digit_group_pattern, cell.strip())), None):
            raise InputError(f"{path}, line {line_number}: {cell} may have a thousands separator. Write whole pixels.")
    for location, values in _parse_rows(path, rows):
        if len(values) < 6 or values[5] not in range(12):
            raise InputError(f"{location}: expected left,top,width,height,score,category with a category of 0 to 11.")
        is_ignored = values[5] in VISDRONE_IGNORED_CATEGORIES
        yield Annotation(None if is_ignored else VISDRONE_CLASSES[int(values[5]) - 1], *values[:4])


def _parse_visdrone(directory: Path, image_paths: list[Path], label_paths: list[Path]) -> ParsedDirectory:
    images_by_stem, labels_by_stem = (
        {_fold_name(path.stem): path for path in paths} for paths in (image_paths, label_paths)
    )
    _reject_orphans({path for stem, path in labels_by_stem.items() if stem not in images_by_stem})
    if len(images_by_stem) < len(image_paths):
        raise InputError(f"{directory} contains images with the same file stem, so their label files are ambiguous.")
    annotations = {}
    for stem, image_path in images_by_stem.items():
        if stem not in labels_by_stem:
            raise InputError(
                f"{image_path} has no annotations/{image_path.stem}.txt. Add an empty file if it has no objects."
            )
        annotations[image_path] = list(_read_visdrone_file(labels_by_stem[stem]))
    return ParsedDirectory(VISDRONE_CLASSES, annotations, [])


def _parse_coco(path: Path, content: object, image_paths: list[Path]) -> ParsedDirectory:
    try:
        document = CocoDocument.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path} is not in COCO format, at {describe_validation_error(error)[0]}.") from error
    paths_by_name, paths_by_id = defaultdict(list), dict[str, Path]()
    for image_path in image_paths:
        paths_by_name[_fold_name(image_path.name)].append(image_path)
    for image in document.images:
        relative_path = PureWindowsPath(image.file_name)  # splits at both kinds of slash
        matches = paths_by_name[_fold_name(relative_path.name)]
        if len(matches) > 1:
            matches = [match for match in matches if match.parts[-len(relative_path.parts) :] == relative_path.parts]
        if len(matches) != 1:
            raise InputError(f'{path} lists "{image.file_name}", which does not match exactly one image file.')
        size = read_image_size(matches[0])
        if size != (declared_size := (image.width or size[0], image.height or size[1])):
            raise InputError(f"{path} declares the size {declared_size} for {matches[0].name}, but it is {size}.")
        if paths_by_id.setdefault(image.id, matches[0]) != matches[0]:
            raise InputError(f"{path} gives the id {image.id} to several images.")
    class_names = {category.id: category.name for category in document.categories}
    annotations: dict[Path, list[Annotation]] = {image_path: [] for image_path in paths_by_id.values()}
    for index, record in enumerate(document.annotations):
        if record.image_id not in paths_by_id or record.category_id not in class_names:
            raise InputError(f"{path}: annotations.{index} has an image_id or category_id that is not listed.")
        class_name = None if record.iscrowd else class_names[record.category_id]
        annotations[paths_by_id[record.image_id]].append(Annotation(class_name, *record.bbox))
    skipped_count = len(image_paths) - len(annotations)
    warnings = [f"{skipped_count} images are not listed in {path.name}, and are skipped"] if skipped_count else []
    return ParsedDirectory(list(dict.fromkeys(class_names.values())), annotations, warnings)


def _read_yolo_class_names(directory: Path) -> dict[int, str] | None:
    """Also searches two parent directories, because a split such as images/train is below the class list."""
    for search_directory in (directory, *directory.resolve().parents[:2]):
        for path in list_files(search_directory, "*.yaml", "*.yml"):
            try:
                document = yaml.load(read_text(path), yaml.BaseLoader)  # keeps "no" and "007" as strings
            except yaml.YAMLError as error:
                raise InputError(f"{path} is not valid YAML: {error}") from error
            if isinstance(document, dict) and (names := document.get("names")):
                try:
                    return CLASS_NAMES_ADAPTER.validate_python(
                        dict(enumerate(names)) if isinstance(names, list) else names
                    )
                except ValidationError as error:
                    raise InputError(f'{path}: "names" must be a list of class names.') from error
        for path in list_files(search_directory, "*.names") or list_files(
            search_directory, "classes.txt", "labels/classes.txt"
        ):
            # A spreadsheet adds quotes and trailing delimiters.
            lines = (normalize_name(line.strip(' \t,;"')) for line in read_text(path).splitlines())
            if not (names := list(filter(None, lines))):
                raise InputError(f"{path} lists no class names.")
            return dict(enumerate(names))
    return None


def _map_to_labels_directory(path: Path) -> Path:
    """Replaces the last "images" component of `path` with "labels", if that directory exists."""
    for parent in (path, *path.parents):
        if parent.name.lower() == "images":
            siblings = (parent.with_name(name) for name in ("labels", "Labels", "LABELS"))
            return next(filter(Path.is_dir, siblings), parent) / path.relative_to(parent)
    return path


def _read_yolo_file(path: Path, image_path: Path, class_names: dict[int, str]) -> Iterator[Annotation]:
    width, height = read_image_size(image_path)
    rows = (re.findall(r'[^\s;"]+', line.rstrip(", \t")) for line in read_text(path).split("\n"))
    for location, (class_index, *values) in _parse_rows(path, rows):
        if class_index not in class_names:
            raise InputError(f"{location}: class {class_index:g} is not among the {len(class_names)} named classes.")
        if len(values) < 4 or len(values) % 2 or max(values) > MAX_YOLO_COORDINATE:
            raise InputError(f"{location}: expected a class, then a box or a polygon in normalized coordinates.")
        if len(values) == 4:
            cx, cy, w, h = values
            values = [cx - w / 2, cy - h / 2, cx + w / 2, cy + h / 2]
        xs, ys = [x * width for x in values[::2]], [y * height for y in values[1::2]]
        yield Annotation(class_names[int(class_index)], min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


def _parse_yolo(directory: Path, image_paths: list[Path], class_names: dict[int, str]) -> ParsedDirectory:
    roots = {directory.absolute(), _map_to_labels_directory(directory.absolute())}
    text_paths = {path for root in roots for path in list_files(root, "**/*.txt")}
    paths_by_key = {_fold_name(path): path for path in text_paths}
    annotations: dict[Path, list[Annotation]] = {path: [] for path in image_paths}
    label_paths = []
    for image_path in image_paths:
        sibling_path = image_path.absolute().with_suffix(".txt")
        for path in (sibling_path, _map_to_labels_directory(sibling_path)):
            if label_path := path if path in text_paths else paths_by_key.get(_fold_name(path)):
                annotations[image_path] = list(_read_yolo_file(label_path, image_path, class_names))
                label_paths.append(label_path)
                break
    _reject_orphans(
        {path for path in text_paths - {*label_paths} if re.match(r'[\s"]*\d+"?[\s;,]+"?[\d.]', read_text(path))}
    )
    missing_count = len(image_paths) - len(label_paths)
    warnings = [f"{missing_count} images have no label file, and count as background"] if missing_count else []
    return ParsedDirectory(list(dict.fromkeys(class_names.values())), annotations, warnings)
