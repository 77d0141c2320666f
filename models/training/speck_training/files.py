"""File system utilities."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from speck_training.errors import InputError


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which is renamed to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def require_empty_directory(directory: Path) -> None:
    if any(directory.glob("*")):
        raise InputError(f"The output directory {directory} is not empty.")


def list_files(directory: Path, *patterns: str) -> list[Path]:
    """Returns the sorted files that match a glob pattern, ignoring case and skipping hidden files."""

    def is_hidden(path: Path) -> bool:
        return any(part.startswith(".") or part == "__MACOSX" for part in path.relative_to(directory).parts)

    paths = (path for pattern in patterns for path in directory.glob(pattern, case_sensitive=False))
    return sorted(path for path in paths if path.is_file() and not is_hidden(path))


def read_text(path: Path) -> str:
    """Decodes UTF-8, UTF-16 or UTF-32, and normalizes line endings to LF."""
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path) -> object:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
