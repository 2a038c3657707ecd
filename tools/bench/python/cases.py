"""The NumPy and SciPy calls that numpy_calls.py times."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg

# Each case names the routine that does its work, and takes NumPy or CuPy, a general matrix and a
# positive definite one.
Case = tuple[str, Callable[[Any, Any, Any], Any]]

NUMPY: dict[str, Case] = {
    "matmul": ("gemm", lambda xp, a, s: a @ s),
    "matvec-matmul": ("gemm", lambda xp, a, s: (a @ s[0], a @ s)[1]),
    "solve": ("gesv", lambda xp, a, s: xp.linalg.solve(a, s[0])),
    "cholesky": ("potrf", lambda xp, a, s: xp.linalg.cholesky(s)),
    "inv": ("gesv", lambda xp, a, s: xp.linalg.inv(a)),
    "qr": ("geqrf", lambda xp, a, s: xp.linalg.qr(a)[0]),
    "eigh": ("syevd", lambda xp, a, s: xp.linalg.eigh(s)[1]),
    "svd": ("gesdd", lambda xp, a, s: xp.linalg.svd(a)[0]),
}


def wrapped(name: str, arguments: Callable[[Any, Any], tuple[Any, ...]]) -> Case:
    """SciPy's own wrapper of a routine, given matrices in Fortran's order."""

    def call(_: Any, a: Any, s: Any) -> Any:
        full_name = {"f": "s", "d": "d", "F": "c", "D": "z"}[a.dtype.char] + spelled(name, a.dtype)
        module = scipy.linalg.blas if hasattr(scipy.linalg.blas, full_name) else scipy.linalg.lapack
        return getattr(module, full_name)(*arguments(a.T, s.T))

    return name, call


def spelled(name: str, dtype: np.dtype[Any]) -> str:
    """A routine's name for real or for complex numbers, less its first letter."""
    pairs = {"syev": "heev", "sygv": "hegv", "orgqr": "ungqr", "ormqr": "unmqr"}
    pairs |= {"symm": "hemm", "syrk": "herk", "syr2k": "her2k"}
    for real, other in pairs.items():
        name = name.replace(real, other) if dtype.kind == "c" else name.replace(other, real)
    return name


def scalars(a: Any) -> Any:
    """Those that make reflectors of the columns below the diagonal, nearly."""
    return np.full(len(a), 12 / len(a), a.dtype)


# The positive definite matrix also stands in for a factor, since its triangles are as regular.
SCIPY: dict[str, Case] = {
    name: wrapped(name, arguments)
    for names, arguments in (
        ("gemm symm syr2k trmm trsm", lambda a, s: (1, s, a)),
        ("syrk", lambda a, s: (1, a)),
        ("getrf gesdd", lambda a, s: (a,)),
        ("potrf potri trtri syevd syevr", lambda a, s: (s,)),
        ("gesv posv potrs trtrs", lambda a, s: (s, a)),
        ("sygvd", lambda a, s: (s, s + np.eye(len(s), dtype=s.dtype).T)),
        ("getrs", lambda a, s: (s, np.arange(len(s)), a)),
        ("getri", lambda a, s: (s, np.arange(len(s)), 64 * len(s))),
        ("geqrf", lambda a, s: (a, 64 * len(a))),
        ("orgqr", lambda a, s: (a, scalars(a), 64 * len(a))),
        ("ormqr", lambda a, s: ("L", "N", a, scalars(a), s, 128 * len(a))),
        ("syev", lambda a, s: (s, 0, 0, 64 * len(a))),
        ("gesvd", lambda a, s: (a, 0, 0, 128 * len(a))),
    )
    for name in names.split()
}
CASES = NUMPY | SCIPY


def matrices(n: int, letter: str) -> tuple[Any, Any]:
    shape = (n, n) if letter in "sd" else (n, 2 * n)
    parts = np.random.default_rng(n).random(shape, "f" if letter in "sc" else "d") - 0.5
    a = parts if letter in "sd" else parts.view("F" if letter == "c" else "D")
    s = a + a.T.conj()
    s.flat[:: n + 1] = n
    return a, s
