"""The errors that a user can act on."""

MAX_PIXELS = 250_000_000
"""Above a phone's 200 megapixels, and a camera's 240 by pixel shift."""


class OrvosError(Exception):
    """Bad input or a bad set-up. The message is one line that names the cause."""


class BadFrameError(OrvosError, ValueError):
    """One image cannot be used. The next one may be fine."""


class UnsupportedQueryError(OrvosError):
    """A query cannot be read or evaluated whole. The message names the words and the cause."""


class NoTargetError(UnsupportedQueryError):
    """A query asks for no object, so no second opinion should find one."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise BadFrameError(f"a {width}x{height} frame is over the limit of {MAX_PIXELS:,} pixels")


def first_line(error: BaseException) -> str:
    """The part of a library's error that fits in a one-line message."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
