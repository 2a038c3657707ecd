"""Saves what LAPACK's routines give for seeded input, to be compared with the CPU's own results.

Usage: parity.py N FILE
"""

import ctypes
import itertools
import sys

import numpy as np
import scipy.linalg as sl
from scipy.linalg import cython_lapack, get_lapack_funcs

random, n = np.random.default_rng(2), int(sys.argv[1])


def matrix(dtype, *shape):
    x = random.standard_normal((2, *shape))
    return (x[0] + 1j * x[1] if dtype in "FD" else x[0]).astype(dtype)


def lapack(name, dtype, *arguments, **options):
    *results, info = get_lapack_funcs(name, dtype=dtype)(*arguments, **options)
    assert info == 0, name
    return results


def least_squares(dtype):
    for m, k in (2 * n, n), (n, n), (n // 2, n):
        a, b = matrix(dtype, m, k) + 3 * np.eye(m, k, dtype=dtype) * n**0.5, matrix(dtype, m, 3)
        deficient = a.copy()
        deficient[:, 1], deficient[2], deficient[:, 3] = a[:, 0], 0, 0
        for x, driver in itertools.product((a, deficient, 0 * a), ("gelsd", "gelss", "gelsy")):
            yield driver, [r for r in sl.lstsq(x, b, 1e-4, lapack_driver=driver) if r is not None]
        room = np.vstack([b, np.ones((max(0, k - m), 3), dtype)])
        v, _, s, *_ = lapack("gelss", dtype, a, room, lwork=99 * n)
        if m >= k:  # LAPACK documents them for a wide matrix too, but leaves other factors
            yield "gelss's vectors", [np.einsum("ki,k,kj", v[:k].conj(), s, v[:k])]
        yield "gels", lapack("gels", dtype, a, room)
        if dtype in "dD":  # in single precision, rounding may choose between two pivots
            yield "gelsy", lapack("gelsy", dtype, a, room, np.zeros(k, "i"), 1e-4, 99 * n)


def orthogonal(dtype):
    for m, k in (2 * n, n), (n, n), (n // 2, n):
        a = matrix(dtype, m, k) * (1.3 ** (random.permutation(k) % 200 - 99)).astype(dtype)
        sizes = np.abs(a).max(0)
        qr, order, tau, _ = lapack("geqp3", dtype, a)
        yield "geqp3", [np.triu(qr) / sizes[order - 1], np.tril(qr, -1), order, tau]
        v, t = lapack("geqrt", dtype, 3, a / sizes)
        yield "geqrt", [v, t[0], t[np.arange(t.shape[1]) % 3, np.arange(t.shape[1])]]
        for side, trans in itertools.product("LR", "NC" if dtype in "FD" else "NT"):
            c = matrix(dtype, *(m, 4)[:: 1 if side == "L" else -1])
            yield "gemqrt", lapack("gemqrt", dtype, v[:, : t.shape[1]], t, c, side, trans)


def spectra(dtype):
    g, b = matrix(dtype, n, n), matrix(dtype, n, n)
    a = (g + g.conj().T) / n + np.diag(np.arange(n)).astype(dtype)
    b = (b + b.conj().T) / (4 * n * n) + np.eye(n, dtype=dtype)
    for driver, pencil in ("evr", None), ("evx", None), ("gvx", b):
        for part in (
            {"subset_by_index": (2, 5)},
            *({"subset_by_value": (x, x + 3)} for x in (1.5, -99)),
        ):
            w, z = sl.eigh(a, pencil, driver=driver, **part)
            yield driver, [w, np.abs(z), sl.eigvalsh(a, pencil, driver=driver, **part)]
    w, z = sl.eigh(a, b, driver="gv", type=3)
    yield "gv", [w, np.abs(z)]


def indefinite(dtype):
    for prefix, lower in itertools.product(("sy", "he") if dtype in "FD" else ("sy",), (0, 1)):
        g, b = matrix(dtype, n, n) / n, matrix(dtype, n, 3)
        mates = random.permutation(n)[: n // 3 * 2].reshape(2, -1)
        g[tuple(mates)] += 1
        g[np.diag_indices(n)] += ~np.isin(np.arange(n), mates)
        a = g + (g.T if prefix == "sy" else g.conj().T)
        stored = np.where(np.tri(n, dtype=bool) if lower else np.tri(n, dtype=bool).T, a, np.nan)
        factors, pivots = lapack(prefix + "trf", dtype, stored, lower=lower, lwork=64 * n)
        assert (pivots < 0).any()
        yield "sytrf", [factors, pivots]
        yield "sytrs", lapack(prefix + "trs", dtype, factors, pivots, b, lower=lower)
        yield "sysv", lapack(prefix + "sv", dtype, stored, b, lower=lower, lwork=64 * n)
        yield "sycon", lapack(prefix + "con", dtype, factors, pivots, 3, lower=lower)


def conditions(dtype):
    a = matrix(dtype, n, n) / n + np.diag(1 + 9 * random.random(n)).astype(dtype)
    for norm, uplo in itertools.product("1I", "UL"):
        yield "gecon", lapack("gecon", dtype, a, 3, norm=norm)
        yield "trcon", lapack("trcon", dtype, a, norm=norm, uplo=uplo, diag="NU"[norm == "I"])
        yield (
            "pocon",
            lapack(
                "pocon",
                dtype,
                a - 1j * np.diag(a.diagonal().imag) if dtype in "FD" else a,
                3,
                uplo=uplo,
            ),
        )


def geevx(a, balance):
    """SciPy has no wrapper for it, but gives its address."""
    capsule = cython_lapack.__pyx_capi__[get_lapack_funcs("geev", [a]).typecode + "geevx"]
    name, pointer = ctypes.pythonapi.PyCapsule_GetName, ctypes.pythonapi.PyCapsule_GetPointer
    name.restype, pointer.restype = ctypes.c_char_p, ctypes.c_void_p
    function = ctypes.CFUNCTYPE(None)(
        pointer(ctypes.py_object(capsule), name(ctypes.py_object(capsule)))
    )
    t, v, w, work = a.copy("F"), np.zeros_like(a, order="F"), *np.zeros((2, 2, 64 * n), a.dtype)
    size, lwork, ilo, ihi, info = np.array([[n], [64 * n], [0], [0], [9]], "i")
    scale, norm, spare = np.zeros((3, 2 * n), a.real.dtype)
    values = w[: 1 if np.iscomplexobj(a) else 2]
    arrays = (
        size,
        t,
        size,
        *values,
        v,
        size,
        v,
        size,
        ilo,
        ihi,
        scale,
        norm,
        spare,
        spare,
        work,
        lwork,
        spare,
        info,
    )
    function(balance, b"N", b"V", b"N", *(ctypes.c_void_p(x.ctypes.data) for x in arrays))
    assert not info[0]
    assert not np.tril(t, -2).any()
    assert np.allclose(t.diagonal(), w[0, :n], atol=1e-4 * np.abs(w).max())
    return [ilo, ihi, scale, norm, np.sort(w[0, :n].real), np.linalg.norm(t), np.linalg.norm(v)]


def nonsymmetric(dtype):
    a = matrix(dtype, n, n) / n + np.diag(np.arange(n) // 2 * 3.0).astype(dtype)
    a += np.kron(np.eye(n // 2 + 1), [[0, 2], [-1, 0]])[:n, :n].astype(dtype)
    reducible = a.copy()
    reducible[3, np.arange(n) != 3] = reducible[np.arange(n) != 5, 5] = 0
    scales = 2.0 ** random.integers(-4, 4, n)
    for x in a, reducible, (reducible * scales / scales[:, None]).astype(dtype):
        (w, v), alone = sl.eig(x), sl.eigvals(x)
        order = np.argsort(w.real + w.imag)
        yield "geev alone", [np.sort(alone.real + alone.imag)]
        yield (
            "geev",
            [w[order], np.abs(v[:, order]), np.abs(v[np.abs(v).argmax(0), np.arange(n)].imag) + 1],
        )
        yield "geevx", geevx(x, b"P" if x is reducible else b"B")


FAMILIES = least_squares, orthogonal, spectra, indefinite, conditions, nonsymmetric
results = {}
for dtype, family in itertools.product("fdFD", FAMILIES):
    for name, arrays in family(dtype):
        for array in arrays:
            results[f"{dtype} {name} {len(results)}"] = array
np.savez(sys.argv[2], **results)
