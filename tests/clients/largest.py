"""One eigenproblem or SVD just under the size limit, probed by random vectors. It needs 32 GiB of
device memory. Usage: largest.py eigh|svd"""

import sys

import numpy as np
from scipy.linalg import blas, lapack

n, random = 23160, np.random.default_rng(1)
a, x = np.zeros((n, n), order="F"), random.standard_normal(n)
for start in range(0, n, n // 20):  # blocks of ones, in noise
    a[:, start : start + n // 20] = 1e-3 * random.random((n // 20, n), "f").T
    a[start : start + n // 20, start : start + n // 20] += 1
if sys.argv[1] == "eigh":
    s, u, info = lapack.dsyevd(a, lower=True)
    vt, image = u.T, blas.dsymv(1, a, u @ x, lower=True)
else:
    u, s, vt, info = lapack.dgesdd(a, lwork=4 * n * n + 7 * n)
    image = a @ (vt.T @ x)
differences = (image - u @ (s * x)) / np.abs(s).max(), u.T @ (u @ x) - x, vt @ (vt.T @ x) - x
errors = [np.linalg.norm(d) / (n * np.finfo(float).eps) for d in differences]
print(sys.argv[1], *(f"{error:.3f}" for error in errors))
sys.exit(int(info != 0 or not max(errors) < 30))
