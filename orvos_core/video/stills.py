"""Image files as frames: one file, a folder, or those that match a pattern."""

import glob
import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from natsort import natsorted, ns
from numpy.typing import NDArray

from orvos_core.types.errors import BadFrameError, OrvosError
from orvos_core.video.image_file import IMAGE_SUFFIXES, ImageFile, Page, list_pages
from orvos_core.video.levels import Levels
from orvos_core.video.reading import ReadLog, Stamped

_log = logging.getLogger(__name__)

_NAMES_SHOWN = 3
_COUNTER_AFTER_A_DOT = re.compile(r"\d\.\d+(0(?!\d)|\.\d)")
"""A decimal is not written 1.10 beside 1.9, nor 1.2.3."""


class Stills:
    """A picture that cannot be read is skipped, and leaves a gap in the stamps."""

    def __init__(self, source: str, entries: Sequence[Path], fps: float) -> None:
        self._fps = fps
        self.log = ReadLog()
        images = [p for p in entries if p.suffix.lower() in IMAGE_SUFFIXES and not p.is_dir()]
        if not images:
            raise OrvosError(f"{source} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
        self._root = Path(os.path.commonpath([path.absolute().parent for path in images]))
        self._pages = {path: _pages_or_flaw(path) for path in in_natural_order(images)}
        depth_maps = _depth_maps(self._pages)
        for path in depth_maps:
            del self._pages[path]
        self.paths = list(self._pages)
        self.count = sum(len(p) for p in self._pages.values() if isinstance(p, list))
        self._require_a_frame(source)
        if depth_maps:
            _log.warning(
                "%s: left out %d depth maps (%s); a pattern such as '%s' picks the frames",
                *(source, len(depth_maps), _some(depth_maps), _pattern_like(self.paths[0])),
            )
        if others := in_natural_order(list({*entries} - {*images})):
            _log.warning(
                "%s: left out %d that are not images (%s)", source, len(others), _some(others)
            )

    def frames(self) -> Iterator[Stamped]:
        levels = Levels()
        for place, (path, page, pixels) in enumerate(self._pictures()):
            name = str(path.absolute().relative_to(self._root))
            if isinstance(pixels, str):
                self.log.skip(name, pixels if page is None else f"page {page} of {pixels}")
                continue
            self.log.file, self.log.page = name, page
            yield levels.to_8_bits(pixels), place / self._fps

    def _pictures(self) -> Iterator[tuple[Path, int | None, NDArray[Any] | str]]:
        """Each picture's file, its page if there are several, and its pixels or else its flaw."""
        for path, pages in self._pages.items():
            if isinstance(pages, str):
                yield path, None, pages
                continue
            with closing(ImageFile(path)) as file:
                for page in pages:
                    yield path, page.number if len(pages) > 1 else None, _pixels_or_flaw(file, page)

    def _require_a_frame(self, source: str) -> None:
        flaws = []
        for _, _, pixels in self._pictures():
            if not isinstance(pixels, str):
                return
            flaws.append(pixels)
        several = f"none of the {len(flaws)} images in {source} can be read: "
        raise OrvosError(flaws[0] if len(flaws) == 1 else several + flaws[0])


def entries_of(folder: Path) -> list[Path]:
    """Hidden files, such as macOS's `._` companions, are no part of it."""
    return [path for path in folder.iterdir() if not path.name.startswith(".")]


def matches_of(pattern: Path) -> list[Path]:
    """The folders before the first wildcard may have brackets in their names."""
    base = next(parent for parent in pattern.parents if parent.is_dir())
    names = glob.glob(str(pattern.relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
    return [base / name for name in names if not (base / name).is_dir()]


def in_natural_order(paths: Sequence[Path]) -> list[Path]:
    """2 comes before 10, frame.2 before frame.10, and the stamp 17.25 before 17.5."""
    are_counters = any(_COUNTER_AFTER_A_DOT.search(path.stem) for path in paths)
    separator = re.compile(r"\." if are_counters else r"(?<!\d)\.")
    return natsorted(
        sorted(paths),
        key=lambda path: [separator.sub(" ", part) for part in (*path.parent.parts, path.stem)],
        alg=ns.FLOAT | ns.NOEXP | ns.IGNORECASE,
    )


def _pages_or_flaw(path: Path) -> list[Page] | str:
    try:
        return list_pages(path) if path.is_file() else f"{path} is a broken link, or not a file"
    except BadFrameError as error:
        return str(error)


def _pixels_or_flaw(file: ImageFile, page: Page) -> NDArray[Any] | str:
    try:
        return file.read(page)
    except BadFrameError as error:
        return str(error)


def _depth_maps(files: dict[Path, list[Page] | str]) -> list[Path]:
    """Among colour images, those with two of: one deep channel, the name, a colour twin."""
    signs = Counter[Path]()
    for path, pages in files.items():
        signs[path] += isinstance(pages, list) and pages[0].is_deep and pages[0].is_grey
        signs[path] += "depth" in path.name.lower() or path.parent.name.lower() == "depth"
    frames = {_numbers(path) for path in files if not signs[path]}
    twins = frames - {()}
    return [p for p in files if frames and signs[p] + (_numbers(p) in twins) >= 2]


def _numbers(path: Path) -> tuple[str, ...]:
    return tuple(re.findall(r"\d+", path.stem))


def _pattern_like(path: Path) -> Path:
    return path.with_name(re.sub(r"\d+", "*", path.stem) + path.suffix)


def _some(paths: Sequence[Path]) -> str:
    names = [path.name for path in paths[:_NAMES_SHOWN]]
    return ", ".join(names + ["..."] * (len(paths) > _NAMES_SHOWN))
