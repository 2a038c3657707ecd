"""LAPACK through NumPy and SciPy. Residuals are summed without any BLAS."""

import sys

import numpy as np
import scipy.linalg as sl
from scipy.linalg import get_lapack_funcs

random = np.random.default_rng(1)
n = int(sys.argv[1])


def times(*factors):
    result = factors[0]
    for factor in factors[1:]:
        result = np.einsum("ik,kj->ij", result, factor, optimize=False)
    return result


def check(result, expected, slack=1):
    error = np.abs(result - expected).max() / np.abs(expected).max()
    assert error < 40 * slack * n**0.5 * np.finfo(result.dtype).eps, error


def matrix(dtype, *shape):
    x = random.standard_normal((2, *shape))
    return (x[0] + 1j * x[1] if dtype in "FD" else x[0]).astype(dtype)


def lapack(name, *arguments, **options):
    *results, info = get_lapack_funcs(name, arguments[:1])(*arguments, **options)
    assert info == 0
    return results[0] if len(results) == 1 else results


def check_general(dtype):
    a = (matrix(dtype, n, n) + 3 * n**0.5 * np.eye(n, dtype=dtype))[random.permutation(n)]
    b, eye = matrix(dtype, n, 5), np.eye(n)
    check(times(a, np.linalg.solve(a, b)), b)
    lu, pivots = lapack("getrf", a)
    for trans, operator in enumerate((a, a.T, a.conj().T)):
        check(times(operator, lapack("getrs", lu, pivots, b, trans=trans)), b)
    check(times(lapack("getri", lu, pivots), a), eye)
    *_, x = lapack("gesv", a, b)
    check(times(a, x), b)
    for part in a[: n // 2], a[:, : n // 2]:
        factors, pivots = lapack("getrf", part)
        k, rows = len(pivots), part.copy()
        for i, pivot in enumerate(pivots):
            rows[[i, pivot]] = rows[[pivot, i]]
        check(
            times(np.tril(factors[:, :k], -1) + eye[: len(part), :k], np.triu(factors[:k])).astype(
                dtype
            ),
            rows,
        )


def check_triangles(dtype, lower):
    keep = np.tril if lower else np.triu
    g, b, eye = matrix(dtype, n, n), matrix(dtype, n, 5), np.eye(n)
    a = times(g, g.conj().T) / n + np.eye(n, dtype=dtype)
    unused = keep(np.ones((n, n))) == 0
    stored = np.where(unused, np.nan, a)
    factor = lapack("potrf", stored, lower=lower, clean=0)
    assert np.isnan(factor[unused]).all()
    t = keep(factor)
    check(times(t, t.conj().T) if lower else times(t.conj().T, t), a)
    check(times(a, lapack("potrs", factor, b, lower=lower)), b)
    check(times(a, lapack("posv", stored, b, lower=lower)[1]), b)
    inverse = lapack("potri", factor, lower=lower)
    assert np.isnan(inverse[unused]).all()
    check(times(keep(inverse) + keep(inverse, 1 - 2 * lower).conj().T, a), eye)
    check(times(t.conj().T, lapack("trtrs", factor, b, lower=lower, trans=2)), b)
    check(times(keep(lapack("trtri", factor, lower=lower)), t), eye)
    for driver in "ev", "evd", "evr":
        values, vectors = sl.eigh(stored, lower=lower, driver=driver, check_finite=False)
        check(times(vectors * values, vectors.conj().T), a)
        check(sl.eigvalsh(stored, lower=lower, driver=driver, check_finite=False), values)
    h = g + g.conj().T
    for form, (left, right) in {1: ((h,), (a,)), 2: ((h, a), ()), 3: ((a, h), ())}.items():
        values, x = sl.eigh(h, a, lower=lower, type=form, driver="gvd")
        check(times(*left, x), times(*right, x) * values, 4)


def check_orthogonal(dtype, shape):
    a = matrix(dtype, *shape)
    for mode in "economic", "full":
        q, r = sl.qr(a, mode=mode)
        check(times(q, r), a)
        check(times(q.conj().T, q), np.eye(q.shape[1]))
    factors, tau, _ = lapack("geqrf", a[:, : min(shape)])
    factors[np.triu_indices(min(shape))] = np.nan
    check(lapack("orgqr", factors, tau)[0], q[:, : min(shape)], 10)
    q, c = sl.qr(a, mode="economic")[0], matrix(dtype, 4, shape[0])
    check(sl.qr_multiply(a, c, mode="right")[0], times(c, q))
    check(sl.qr_multiply(a, c[:, : q.shape[1]].T, mode="left")[0], times(q, c[:, : q.shape[1]].T))
    for driver in "gesdd", "gesvd":
        for full in False, True:
            u, s, vt = sl.svd(a, full_matrices=full, lapack_driver=driver)
            check(times(u[:, : len(s)] * s, vt[: len(s)]), a)
            check(times(u.conj().T, u), np.eye(u.shape[1]))
            check(times(vt, vt.conj().T), np.eye(len(vt)))
        check(sl.svd(a, compute_uv=False, lapack_driver=driver), s)
    check(np.linalg.svd(a)[1], s)


def check_least_squares(dtype, shape):
    a = matrix(dtype, *shape) + 3 * n**0.5 * np.eye(*shape, dtype=dtype)
    for trans, operator in ("N", a), ("C" if dtype in "FD" else "T", a.conj().T):
        b = matrix(dtype, max(shape), 3)
        x = lapack("gels", a, b, trans=trans)[1][: operator.shape[1]]
        b, adjoint = b[: len(operator)], operator.conj().T
        check(times(adjoint, operator, x), times(adjoint, b))


for dtype in "fdFD":
    check_general(dtype)
    for lower in 0, 1:
        check_triangles(dtype, lower)
    for shape in (n, n // 2), (n // 2, n), (n, n):
        check_orthogonal(dtype, shape)
        check_least_squares(dtype, shape)
