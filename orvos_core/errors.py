"""The errors that a user can act on."""


class OrvosError(Exception):
    """Bad input or a bad set-up. The message is one line that names the cause."""


class BadFrameError(OrvosError, ValueError):
    """One image cannot be used. The next one may be fine."""


def first_line(error: BaseException) -> str:
    """The part of a library's error that fits in a one-line message."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
