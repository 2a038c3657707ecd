"""Importing this module offloads NumPy's and SciPy's BLAS and LAPACK calls to the GPU.

It may be imported before or after them.
"""

import ctypes
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

__all__ = ["keep", "report"]


def _turn_on() -> ctypes.CDLL:
    library = ctypes.CDLL(None)
    if not hasattr(library, "offblas_version"):  # else it is preloaded
        library = ctypes.CDLL(str(Path(__file__).parent / "lib" / "liboffblas.so.0"))
        library.offblas_intercept()
    library.offblas_start(None)
    library.offblas_keep_figures()
    library.offblas_report.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
    library.offblas_report.restype = ctypes.c_size_t
    library.offblas_version.restype = ctypes.c_char_p
    library.offblas_status_text.restype = ctypes.c_char_p
    library.offblas_keep.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    library.offblas_release.argtypes = [ctypes.c_void_p]
    return library


_library = _turn_on()
__version__: str = _library.offblas_version().decode()


@contextmanager
def keep(array: Any) -> Iterator[Any]:
    """Lets a NumPy array stay on the GPU during a `with` block, in which it is read-only.

    Nothing else that shares its memory may write to it either.
    """
    if not hasattr(array, "setflags"):
        raise TypeError(f"offblas.keep takes a NumPy array, not {type(array).__name__}")
    if not (array.flags.c_contiguous or array.flags.f_contiguous):
        raise ValueError("offblas.keep takes a contiguous array: keep the one that this is part of")
    was_writeable = array.flags.writeable
    if status := _library.offblas_keep(array.ctypes.data, array.nbytes):
        raise RuntimeError(_library.offblas_status_text(status).decode())
    try:
        array.flags.writeable = False
        yield array
    finally:
        _library.offblas_release(array.ctypes.data)
        array.flags.writeable = was_writeable


def report() -> dict[str, Any]:
    """The calls so far, their time on each side, and the reasons for staying on the CPU."""
    text = ctypes.create_string_buffer(0)
    while (length := _library.offblas_report(text, len(text))) >= len(text):
        text = ctypes.create_string_buffer(2 * length + 1)
    figures: dict[str, Any] = json.loads(text.value)
    return figures
