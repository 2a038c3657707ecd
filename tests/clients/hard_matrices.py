"""Prints what LAPACK says of singular, indefinite, graded, badly scaled and non-finite matrices."""

import warnings

import numpy as np
import scipy.linalg as sl
from scipy.linalg import lapack

warnings.simplefilter("ignore")
random = np.random.default_rng(1)
n = 150
g = random.standard_normal((n, n))
u, v = (np.linalg.qr(random.standard_normal((n, n)))[0] for _ in range(2))
positive = g @ g.T + np.eye(n)


def show(name, function, *arguments):
    try:
        result = function(*arguments)
    except (np.linalg.LinAlgError, ValueError) as error:
        result = type(error).__name__
    print(name, result)


def digits(values):
    return [f"{value:.6e}" for value in np.ravel(values)[[0, 1, -2, -1]]]


def with_entry(a, value, i=n // 2, j=n // 2):
    a = a.copy()
    a[i, j] = value
    return a


twins = g.copy()
twins[:, 70] = 0
show("zero column", lambda: lapack.dgetrf(twins)[2])
show("singular solve", np.linalg.solve, np.ones((n, n)), g)
show("indefinite", lambda: lapack.dpotrf(with_entry(positive, -1))[1])
show("indefinite pencil", lambda: lapack.dsygvd(positive, with_entry(positive, -1))[2])
show("zero on a diagonal", lambda: lapack.dtrtri(with_entry(positive, 0))[1])
show("zero on a diagonal", lambda: lapack.dtrtrs(with_entry(positive, 0), g)[1])
show("rank", np.linalg.matrix_rank, g[:, :40] @ g[:40])
show("rank", np.linalg.matrix_rank, (g[:, :40] @ g[:40])[:90])
show("pseudo-inverse", lambda: digits(np.linalg.pinv(g[:, :40] @ g[:40], rcond=1e-14)))
show("graded", lambda: digits(sl.svdvals(np.diag(np.logspace(0, -30, n)))))
show("graded", lambda: digits(sl.svdvals(u * np.logspace(0, -7, n) @ v)))
show("graded", lambda: digits(np.diag(np.linalg.qr(g * np.logspace(0, -250, n))[1])))
grades = np.logspace(0, -40, n)
show("graded", lambda: digits(np.diag(np.linalg.cholesky(positive * np.outer(grades, grades)))))
show("graded", lambda: digits(np.linalg.eigvalsh(np.diag(grades))))
for scale in 1e-300, 1e-100, 1e100, 1e300:
    show("scaled", digits, np.linalg.eigvalsh(positive * scale))
    show("scaled", digits, sl.svdvals(g * scale))
    show("scaled", digits, np.linalg.qr(g * scale)[1][0])
    show("scaled", digits, np.linalg.solve(g * scale, g[0]))
for value in np.nan, np.inf:
    for function in np.linalg.inv, np.linalg.cholesky, np.linalg.eigvalsh:
        show(value, lambda f, a: np.isnan(f(a)).any(), function, with_entry(positive, value))
show("nan", np.linalg.svd, with_entry(g, np.nan))
show("query", lambda: (lapack.dgeqrf(g, lwork=-1)[2][0], lapack.dgeqrf(g)[2][0]))
show("part of a spectrum", lambda: digits(sl.eigvalsh(positive, subset_by_index=(3, 9))))
