"""Hands freed memory back to the system."""

import ctypes
import gc
import platform

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def trim_heap(collect: bool = False) -> None:
    """glibc keeps what models and frames have freed, which comes to hundreds of megabytes."""
    if collect:
        gc.collect()
    if _libc:
        _libc.malloc_trim(0)
