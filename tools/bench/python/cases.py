"""The NumPy and SciPy calls that numpy_calls.py times."""

from collections.abc import Callable
from functools import lru_cache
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
    """Those that make reflectors of the columns below the diagonal."""
    return np.array([2 / (1 + (np.abs(a[i + 1 :, i]) ** 2).sum()) for i in range(len(a))], a.dtype)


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


def tall(a: Any, ratio: float) -> Any:
    """As many of a's entries as fill a matrix of that shape, but no more rows than a has."""
    rows = len(a) if ratio < 100 else round(len(a) * ratio**0.5)
    columns = max(1, min(round(rows / ratio), a.size // rows))
    return a.ravel()[: rows * columns].reshape(columns, rows).T


def least_squares(driver: str, shaped: Callable[[Any], Any]) -> Case:
    def call(_: Any, a: Any, s: Any) -> Any:
        x = shaped(a)
        return scipy.linalg.lstsq(x, x[:, 0] + 1, check_finite=False, lapack_driver=driver)

    return driver, call


def lowest(a: Any, b: Any) -> Any:
    return scipy.linalg.eigh(a, b, subset_by_index=(0, len(a) // 50), check_finite=False)


def pivots(a: Any) -> Any:
    return np.arange(1, len(a) + 1, dtype="i")


# The routines behind everyday calls, some in several shapes.
DRIVERS: dict[str, Case] = {
    "gesdd-half-rank": wrapped("gesdd", lambda a, s: (np.tile(a[:, : len(a) // 2], 2),)),
    "gelsd": least_squares("gelsd", lambda a: a.T),
    "gelsd-tall": least_squares("gelsd", lambda a: tall(a, 4.8)),
    "gelsd-thin": least_squares("gelsd", lambda a: tall(a, 200)),
    "gelsd-wide": least_squares("gelsd", lambda a: tall(a, 4.8).T),
    "gelsy": least_squares("gelsy", lambda a: tall(a, 2)),
    "gels": wrapped("gels", lambda a, s: (tall(a.T, 2), a[:, :1], "N", 64 * len(a))),
    "syevr-lowest": ("syevr", lambda xp, a, s: lowest(s.T, None)),
    "sygvx-lowest": ("sygvx", lambda xp, a, s: lowest(a.T, s.T)),
    "geev": wrapped("geev", lambda a, s: (a, 0, 1, 200 * len(a))),
    "geev-values": wrapped("geev", lambda a, s: (a, 0, 0, 200 * len(a))),
    "sytrf": wrapped("sytrf", lambda a, s: (a, 0, 64 * len(a))),
    "sysv": wrapped("sysv", lambda a, s: (a, a[:, :1], 64 * len(a))),
    "sytrs": wrapped("sytrs", lambda a, s: (s / len(s), pivots(a), a[:, :64])),
    "gecon": wrapped("gecon", lambda a, s: (s / len(s), 1)),
    "pocon": wrapped("pocon", lambda a, s: (s, 1)),
    "trcon": wrapped("trcon", lambda a, s: (s,)),
    "sycon": wrapped("sycon", lambda a, s: (s / len(s), pivots(a), 1)),
    "geqp3": wrapped("geqp3", lambda a, s: (tall(a.T, 4 / 3), 64 * len(a))),
    "geqp3-thin": wrapped("geqp3", lambda a, s: (tall(a.T, 200), 64 * len(a))),
    "geqp3-wide": wrapped("geqp3", lambda a, s: (tall(a.T, 4.8).T, 64 * len(a))),
    "geqrt": wrapped("geqrt", lambda a, s: (36, a)),
}


def stacked(x: Any, order: int) -> Any:
    """As many small matrices as x's entries fill."""
    return x.ravel()[: x.size // order**2 * order**2].reshape(-1, order, order)


@lru_cache(1)
def definite_stack(n: int, order: int, letter: str) -> Any:
    return stacked(matrices(n, letter)[0], order) + order * np.eye(order)


def on_stack(routine: str, call: Callable[[Any], Any], order: int) -> Case:
    def run(_: Any, a: Any, s: Any) -> Any:
        return call(definite_stack(len(a), order, "z" if a.dtype.kind == "c" else "d"))

    return routine, run


def attention(_: Any, a: Any, s: Any) -> Any:
    q, k = (stacked(x, 256).reshape(-1, 4, 256, 64) for x in (a, s))
    return q @ k.transpose(0, 1, 3, 2)


STACKED: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "matmul": ("gemm_batch_strided", lambda x: x[1:] @ x[:-1]),
    "cholesky": ("potrf", np.linalg.cholesky),
    "solve": ("gesv", lambda x: np.linalg.solve(x, x)),
    "inv": ("gesv", np.linalg.inv),
    "eigh": ("syevd", np.linalg.eigh),
}
STACKS = {
    f"{name}-of-{order}": on_stack(routine, call, order)
    for order in (32, 128, 400)
    for name, (routine, call) in STACKED.items()
} | {"attention": ("gemm_batch_strided", attention)}
CASES = NUMPY | SCIPY | DRIVERS | STACKS


def matrices(n: int, letter: str) -> tuple[Any, Any]:
    shape = (n, n) if letter in "sd" else (n, 2 * n)
    parts = np.random.default_rng(n).random(shape, "f" if letter in "sc" else "d") - 0.5
    a = parts if letter in "sd" else parts.view("F" if letter == "c" else "D")
    s = a + a.T.conj()
    s.flat[:: n + 1] = n
    return a, s
