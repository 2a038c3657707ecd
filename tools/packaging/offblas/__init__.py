"""Importing this module offloads NumPy's and SciPy's BLAS and LAPACK calls to the GPU.

It may be imported before or after them.
"""

import ctypes
import json
from pathlib import Path
from typing import Any

__all__ = ["report"]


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
    return library


_library = _turn_on()
__version__: str = _library.offblas_version().decode()


def report() -> dict[str, Any]:
    """The calls so far, their time on each side, and the reasons for staying on the CPU."""
    text = ctypes.create_string_buffer(0)
    while (length := _library.offblas_report(text, len(text))) >= len(text):
        text = ctypes.create_string_buffer(2 * length + 1)
    figures: dict[str, Any] = json.loads(text.value)
    return figures
