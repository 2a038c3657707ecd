"""Importing this module offloads NumPy's and SciPy's BLAS and LAPACK calls to the GPU.

It may be imported before or after them. Python processes that are started afterwards import it too.
"""

import ctypes
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

__all__ = ["Report", "keep", "mode", "report", "reset"]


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
    library.offblas_set_mode.restype = ctypes.c_char_p
    os.environ.setdefault("OFFBLAS_IMPORT", "1")  # which offblas.pth looks for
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


@contextmanager
def mode(name: str) -> Iterator[None]:
    """Runs a `with` block in the mode "cpu", "gpu" or "auto".

    That holds for all threads, and for the processes that are started meanwhile.
    """
    before = _library.offblas_set_mode(name.strip().encode())
    if before is None:
        raise ValueError(f"the mode is {name!r}, but must be 'auto', 'gpu' or 'cpu'")
    inherited = os.environ.get("OFFBLAS_MODE")
    try:
        os.environ["OFFBLAS_MODE"] = name
        yield
    finally:
        _library.offblas_set_mode(before)
        if inherited is None:
            os.environ.pop("OFFBLAS_MODE", None)
        else:
            os.environ["OFFBLAS_MODE"] = inherited


def reset() -> None:
    """Forgets the figures so far. From now on every BLAS and LAPACK call is timed."""
    _library.offblas_reset()


class Report(dict[str, Any]):
    """The JSON report as a dictionary, which shows itself as the table."""

    table = ""

    def __repr__(self) -> str:
        return self.table


def report() -> Report:
    """The calls so far, their time on each side, and the reasons for staying on the CPU."""
    text = ctypes.create_string_buffer(0)
    while (length := _library.offblas_report(text, len(text))) >= len(text):
        text = ctypes.create_string_buffer(2 * length + 1)
    figures = Report(json.loads(text.value))
    size = ctypes.c_int(0)
    _library.offblas_report_text(None, ctypes.byref(size))
    table = ctypes.create_string_buffer(2 * size.value)
    _library.offblas_report_text(table, ctypes.byref(ctypes.c_int(len(table))))
    figures.table = table.value.decode(errors="replace").rstrip()
    return figures
