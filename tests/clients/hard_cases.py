"""Seeded hard matrices through every LAPACK family, judged by LAPACK's own residual tests.

Usage: hard_cases.py FIRST_SEED COUNT SMALLEST LARGEST

Prints each wrong result, and then the number of cases, of calls, of those that ran on a GPU, and
the worst residual as a multiple of n eps. Exits with 1 if any was wrong.
"""

import ctypes
import json
import sys
import warnings

import numpy as np
import scipy.linalg as sl

THRESHOLD = 30  # that of LAPACK's testers
LIBRARY = ctypes.CDLL(None)
ROUTINES = "eigh", "eig", "svd", "qr", "lstsq", "lu", "cholesky", "indefinite", "condition"


def groups(random, n):
    labels = np.sort(random.integers(0, random.choice([2, 10, 20, n // 3 + 1]), n))
    return (labels[:, None] == labels).astype(float)


def graph(random, n):
    edges = np.triu(random.random((n, n)) < random.choice([0.5, 2, 8]) / n, 1)
    return (edges | edges.T).astype(float)


def laplacian(random, n):
    edges = graph(random, n) if random.random() < 0.7 else np.eye(n, k=1) + np.eye(n, k=-1)
    return np.diag(edges.sum(0)) - edges


def kernel(random, n):
    x = np.sort(random.random((n, 1)), 0)
    return np.exp(-random.choice([1, 100, 0.1 * n * n, 6.25 * n * n]) * (x - x.T) ** 2)


def symmetric(random, n):
    g = random.standard_normal((n, n))
    return g + g.T


def nearly_diagonal(random, n):
    diagonal = np.arange(1.0, n + 1) if random.random() < 0.5 else np.ones(n)
    return np.diag(diagonal) + random.choice([0, 1e-8, 1e-21, 1e-40, 1e-161]) * symmetric(random, n)


def graded(random, n):
    grades = np.logspace(0, -random.choice([4, 15, 100]), n)[:: random.choice([1, -1])]
    return (symmetric(random, n) / n**0.5 + 3 * np.eye(n)) * np.outer(grades, grades)


def clustered(random, n):
    values = random.choice([-1.0, 1, 1e-9], n) + random.choice([0, 1e-15, 1e-7]) * random.random(n)
    a = np.diag(values)
    for v in random.standard_normal((3, n, 1)):
        v /= np.linalg.norm(v)
        a -= 2 * v * (v.T @ a)
        a -= 2 * (a @ v) * v.T
    return (a + a.T) / 2


def wilkinson(random, n):
    glue = np.where(np.arange(1, n) % 21, 1, random.choice([1e-3, 1e-8, 1e-14]))
    return np.diag(np.abs(np.arange(n) % 21 - 10.0)) + np.diag(glue, 1) + np.diag(glue, -1)


def low_rank(random, n):
    g = random.standard_normal((n, random.choice([0, 1, 3, n // 2])))
    return g @ g.T


KINDS = (
    groups,
    graph,
    laplacian,
    kernel,
    symmetric,
    nearly_diagonal,
    graded,
    clustered,
    wilkinson,
    low_rank,
)


class Case:
    """One Hermitian matrix. Results are widened and scaled back to be judged."""

    def __init__(self, seed, smallest, largest):
        self.random = random = np.random.default_rng(seed)
        self.n = n = round(smallest * (largest / smallest) ** random.random() ** 2)
        self.dtype = np.dtype("fdFD"[seed % 4])
        kind, limits = KINDS[seed // 4 % len(KINDS)], np.finfo(self.dtype)
        a = kind(random, n)
        if self.dtype.kind == "c" and random.random() < 0.7:
            phases = np.exp(2j * np.pi * random.random((n, 1)))
            a = np.tril(phases * a * phases.conj().T, -1) + np.diag(np.diag(a)) / 2
            a += a.conj().T
        exponent = random.choice([0, 0, random.integers(limits.minexp + 30, limits.maxexp - 30)])
        self.scale, self.eps = 2.0**exponent, float(limits.eps)
        self.a = (a * self.scale).astype(self.dtype)
        self.name = f"seed {seed}, {kind.__name__}, {self.dtype}, n = {n}, scale 2^{exponent}"
        self.unscaled, self.worst = self.wide(self.a, self.scale), 0.0

    def wide(self, x, scale=1.0):
        return np.asarray(x, "D" if np.iscomplexobj(x) else "d") * (1 / scale)

    def judge(self, what, difference, size):
        ratio = np.linalg.norm(np.atleast_2d(difference.T).T, 1) / (self.n * self.eps * (size or 1))
        self.worst = max(self.worst, ratio if ratio >= 0 else np.inf)
        if not ratio < THRESHOLD:
            print(f"WRONG {self.name}: {what} is {ratio:.3g} n eps", flush=True)

    def judge_product(self, what, a, *factors):
        wide = self.wide(a, self.scale)
        self.judge(what, np.linalg.multi_dot(factors) - wide, np.linalg.norm(wide, 1))

    def judge_orthonormal(self, what, q):
        self.judge(f"{what}'s orthogonality", q.conj().T @ q - np.eye(q.shape[1]), 1)

    def judge_values(self, what, alone, verified, order):
        alone = self.wide(alone, self.scale)
        self.judge(
            f"{what} alone", np.abs(alone - verified).max(keepdims=True), np.abs(verified).max()
        )
        if min(np.diff(alone * order).min(), np.diff(verified * order).min()) < 0:
            self.judge(f"{what}'s order", np.full(1, np.inf), 1)

    def eigh(self):
        options = {"driver": "evd", "lower": self.random.random() < 0.5, "check_finite": False}
        w, z = sl.eigh(self.a, **options)
        w, z = self.wide(w, self.scale), self.wide(z)
        self.judge_product("eigh", self.a, z * w, z.conj().T)
        self.judge_orthonormal("eigh", z)
        self.judge_values("eigh", sl.eigvalsh(self.a, **options), w, 1)
        first, last = np.sort(self.random.integers(0, self.n, 2))
        part, z = sl.eigh(self.a, subset_by_index=(first, last), driver="evr")
        part, z, size = self.wide(part, self.scale), self.wide(z), np.linalg.norm(self.unscaled, 1)
        self.judge("a subset", self.unscaled @ z - z * part, size)
        self.judge("a subset's values", (part - w[first : last + 1])[None], size)
        self.judge_orthonormal("a subset", z)

    def eig(self):
        """The QR iteration is slow, and at an extreme scale some LAPACKs are wrong themselves."""
        scale = 2.0 ** (np.log2(self.scale) // 4)
        a = (self.unscaled[:600, :600] * scale).astype(self.dtype)
        a = np.roll(a, 1, 0) if self.random.random() < 0.5 else a + np.triu(a) / 2
        (w, v), wide = sl.eig(a), self.wide(a, scale)
        w, size = self.wide(w, scale), np.linalg.norm(wide, 1)
        self.judge("eig's norms", np.linalg.norm(v, axis=0)[None] - 1, 1)
        self.judge(
            "eig's trace",
            self.wide(sl.eigvals(a), scale).sum(keepdims=True) - wide.trace(),
            size * len(a) ** 0.5,
        )
        if (sl.matrix_balance(wide, separate=True)[1][0] == 1).all():  # as LAPACK's bound assumes
            self.judge("eig", wide @ v - v * w, size)

    def rectangle(self):
        a = self.a[self.random.permutation(self.n)] if self.random.random() < 0.5 else self.a
        shorter = self.random.choice([self.n, self.n, self.n * 9 // 10, self.n // 3 + 2])
        return a[:shorter] if self.random.random() < 0.5 else a[:, :shorter]

    def svd(self):
        a, driver = (
            self.rectangle(),
            self.random.choice(["gesdd", "gesvd"] if self.n < 300 else ["gesdd"]),
        )
        u, s, vt = sl.svd(a, full_matrices=self.random.random() < 0.3, lapack_driver=driver)
        u, s, vt = self.wide(u), self.wide(s, self.scale), self.wide(vt)
        self.judge_product("svd", a, u[:, : len(s)] * s, vt[: len(s)])
        self.judge_orthonormal("svd's u", u)
        self.judge_orthonormal("svd's v", vt.conj().T)
        self.judge_values("svd", sl.svdvals(a), s, -1)

    def qr(self):
        a = self.rectangle()
        q, r = sl.qr(a, mode="economic")
        self.judge_product("qr", a, self.wide(q), self.wide(r, self.scale))
        self.judge_orthonormal("qr", self.wide(q))
        q, r, order = sl.qr(a, mode="economic", pivoting=True)
        sizes = np.abs(self.wide(r.diagonal(), self.scale))
        self.judge_product("pivoted qr", a[:, order], self.wide(q), self.wide(r, self.scale))
        self.judge("the pivots' order", np.maximum(sizes[1:] - 1.1 * sizes[:-1], 0)[None], sizes[0])

    def lstsq(self):
        """The residual is orthogonal to the columns, but for the part that was cut off."""
        a, driver = self.rectangle(), self.random.choice(["gelsd", "gelsy"])
        b, wide = self.random.standard_normal((len(a), 2)), self.wide(a, self.scale)
        x = sl.lstsq(
            a, (b * self.scale).astype(self.dtype), self.n * self.eps / 4, lapack_driver=driver
        )[0]
        size = np.linalg.norm(wide)
        if size > 1e-25:  # or else x may overflow
            self.judge(
                driver,
                wide.conj().T @ (wide @ x - b),
                size * (size * np.linalg.norm(x, 1) + self.n),
            )

    def indefinite(self):
        b = self.a[:, :2] + self.dtype.type(self.scale)
        solve = sl.get_lapack_funcs("hesv" if self.dtype.kind == "c" else "sysv", [b])
        *_, x, info = solve(self.a, b, lower=self.random.random() < 0.5, lwork=64 * self.n)
        if not info and np.abs(x).max() < 1e18:
            size = np.linalg.norm(self.unscaled, 1) * np.linalg.norm(x, 1)
            self.judge("sysv", self.unscaled @ x - self.wide(b, self.scale), size)

    def condition(self):
        size = np.linalg.norm(self.unscaled, 1) or 1
        a = self.a + np.eye(self.n, dtype=self.dtype) * self.dtype.type(1.01 * size * self.scale)
        rcond = sl.get_lapack_funcs("gecon", [a])(sl.lu_factor(a)[0], self.scale)[0]
        ratio = rcond * np.linalg.norm(np.linalg.inv(self.wide(a, self.scale)), 1)
        self.judge("gecon", np.full(1, 0 if 0.99 < ratio < THRESHOLD else np.inf), 1)

    def lu(self):
        before = LIBRARY.offblas_gpu_calls()
        order, lower, upper = sl.lu(self.a, p_indices=True)
        if LIBRARY.offblas_gpu_calls() > before:  # OpenBLAS's is wrong where pivots underflow
            self.judge_product("lu", self.a, self.wide(lower)[order], self.wide(upper, self.scale))

    def cholesky(self):
        size = np.linalg.norm(self.wide(self.a, self.scale), 1) * self.scale
        a = self.a + np.eye(self.n, dtype=self.dtype) * self.dtype.type(
            self.random.choice([0, 2]) * size
        )
        factor, info = sl.get_lapack_funcs("potrf", [a])(a, lower=True)
        factor = self.wide(factor, self.scale**0.5)
        if not info:
            self.judge_product("cholesky", a, factor, factor.conj().T)


def lapack_calls():
    text = ctypes.create_string_buffer(1 << 20)
    LIBRARY.offblas_report(text, ctypes.c_size_t(len(text)))
    routines = json.loads(text.value)["routines"]
    ours = [r for name, r in routines.items() if name[1:] not in ("gemm", "syrk", "herk", "trsm")]
    return sum(r["gpu_calls"] + r["cpu_calls"] for r in ours), sum(r["gpu_calls"] for r in ours)


def main(first, count, smallest, largest):
    warnings.simplefilter("ignore")
    worst = 0.0
    for seed in range(first, first + count):
        case = Case(seed, smallest, largest)
        for routine in ROUTINES:
            getattr(case, routine)()
        worst = max(worst, case.worst)
    print(count, *lapack_calls(), f"{worst:.2f}")
    return int(not worst < THRESHOLD)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
