"""Level 3 through NumPy and SciPy, against sums that use no BLAS."""

import numpy as np
from scipy.linalg import blas

random = np.random.default_rng(1)


def product(a, b):
    return np.einsum("ik,kj->ij", a, b, optimize=False)


def check(result, expected):
    error = abs(result - expected).max() / abs(expected).max()
    assert error < 100 * np.finfo(result.dtype).eps, error


for letter, dtype in zip(
    "sdcz", (np.float32, np.float64, np.complex64, np.complex128), strict=True
):
    a, b = (random.standard_normal((2, *shape)) for shape in ((130, 70), (70, 90)))
    a, b = ((x[0] + 1j * x[1] if letter in "cz" else x[0]).astype(dtype) for x in (a, b))
    triangle = np.tril(a[:70]) / 70 + np.eye(70, dtype=dtype)
    with np.errstate(all="raise"):
        check(a @ b, product(a, b))
        check(b.T @ a[::2].T, product(a[::2], b).T)
        check(a @ a.T, product(a, a.T))
    check(getattr(blas, letter + "gemm")(2, b, a, trans_a=2, trans_b=1), 2 * product(a, b.conj()).T)
    check(getattr(blas, letter + "trmm")(1, triangle, b, lower=1), product(triangle, b))
    check(product(triangle, getattr(blas, letter + "trsm")(1, triangle, b, lower=1)), b)
