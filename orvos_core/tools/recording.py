"""Runs queries over footage and saves the masks, an overlay video and a line per result."""

import io
import json
import shutil
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from orvos_core.api.stream import Stream
from orvos_core.tools.saved_run import (
    BAG,
    OVERLAY,
    RESULTS,
    check_free,
    from_line,
    mask_path,
    saved_frames,
    to_line,
    write_manifest,
)
from orvos_core.tools.signals import uninterrupted
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Image
from orvos_core.types.result import Result
from orvos_core.video.images import write_mask
from orvos_core.video.overlay import MAX_VIDEO_SIDE_PX, VideoWriter, draw
from orvos_core.video.result_bag import ResultBag
from orvos_core.video.sources import Footage, in_real_time

_STAGING = ".resuming"
_RESERVE_BYTES = 4 << 20
"""Left free, to close the files with."""


class Recording:
    """Starts a run in `out`, or resumes the one there that has these `settings`.

    A video and a bag cannot be appended to. A resumed run makes them again from the saved masks,
    aside, and replaces the old ones only with longer ones.
    """

    def __init__(
        self, streams: Sequence[Stream], footage: Footage, out: Path, settings: Mapping[str, object]
    ) -> None:
        check_free(out, settings)
        self._streams, self._footage, self._out, self._settings = streams, footage, out, settings
        self.resumed_at = self._saved_bytes = self._written = 0
        self._last_ids = [0] * len(streams)
        for lines, end in saved_frames(out, len(streams)):
            self.resumed_at, self._saved_bytes = self.resumed_at + 1, end
            for number, line in enumerate(lines):
                ids = [item["id"] for item in line["instances"] + line["rivals"]]
                self._last_ids[number] = max([self._last_ids[number], *ids])

    def results(self, live: bool = False) -> Generator[list[Result], None, None]:
        """Each frame's, once they are on disk. The streams are closed at the end."""
        with ExitStack() as stack:
            for stream in self._streams:
                stack.enter_context(stream)
            with self._files():
                yield from self._replayed()
                yield from self._segmented(live)
            write_manifest(self._out, self._settings, self._footage.log, finished=True)

    def _replayed(self) -> Iterator[list[Result]]:
        saved, frames = saved_frames(self._out, len(self._streams)), self._footage.frames
        for index, (lines, _) in enumerate(saved):
            rgb, stamp_s = next(frames, (None, None))
            if rgb is None or stamp_s != lines[0]["stamp_s"]:
                raise OrvosError(
                    f"frame {index} is not the one in {self._out}; choose another --out"
                )
            results = [from_line(x, mask_path(self._out, n, index)) for n, x in enumerate(lines)]
            self._check_room()
            with uninterrupted():
                self._show(rgb, results)
            yield results

    def _segmented(self, live: bool) -> Iterator[list[Result]]:
        camera, footage = self._streams[0].new_camera(), self._footage
        frames = in_real_time(footage.frames, footage.fps) if live else footage.frames
        for index, (rgb, stamp_s) in enumerate(frames, self.resumed_at):
            frame = camera.observe(rgb, stamp_s)
            results = [stream.process(frame) for stream in self._streams]
            self._check_room()
            with uninterrupted():
                text = ""
                for number, result in enumerate(results):
                    write_mask(mask_path(self._out, number, index), result.mask)
                    line = to_line(index, result, footage.log, self._last_ids[number])
                    text += json.dumps(line) + "\n"
                _append(self._lines, text.encode())
                self._show(rgb, results)
            yield results

    def _show(self, rgb: Image, results: Sequence[Result]) -> None:
        if self._bag and self._footage.bag:
            self._bag.write(results, self._footage.bag.origin)
        self._video.write(draw(rgb, results, MAX_VIDEO_SIDE_PX), results[0].stamp_s)
        self._written += 1

    def _check_room(self) -> None:
        if shutil.disk_usage(self._out).free < _RESERVE_BYTES:
            count = max(self._written, self.resumed_at)
            raise OrvosError(f"the disk is full; {self._out} holds the first {count} frames")

    @contextmanager
    def _files(self) -> Iterator[None]:
        out, footage, stack = self._out, self._footage, ExitStack()
        folder = out / _STAGING if self.resumed_at else out
        try:
            with uninterrupted():
                write_manifest(out, self._settings, footage.log, finished=False)
                self._lines = stack.enter_context((out / RESULTS).open("ab", buffering=0))
                self._lines.truncate(self._saved_bytes)
                for leftover in (out / _STAGING, folder / BAG):
                    shutil.rmtree(leftover, ignore_errors=True)
                folder.mkdir(exist_ok=True)
                stack.callback(write_manifest, out, self._settings, footage.log, finished=False)
                if self.resumed_at:
                    stack.callback(self._unstage)
                self._bag = footage.bag and stack.enter_context(
                    closing(ResultBag(folder / BAG, footage.bag.is_sqlite))
                )
                self._video = stack.enter_context(
                    closing(VideoWriter(folder / OVERLAY, footage.fps))
                )
            yield
        finally:
            with uninterrupted():
                stack.close()

    def _unstage(self) -> None:
        staging = self._out / _STAGING
        if self._written >= self.resumed_at:
            shutil.rmtree(self._out / BAG, ignore_errors=True)
            for path in staging.iterdir():
                path.replace(self._out / path.name)
        shutil.rmtree(staging)


def _append(file: io.FileIO, data: bytes) -> None:
    """All of it or none."""
    end = file.seek(0, io.SEEK_END)
    if file.write(data) != len(data):
        file.truncate(end)
        raise OrvosError(f"there is no room for more of {file.name}")
