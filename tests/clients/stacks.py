"""Seeded calls of matmul and numpy.linalg, over shapes, strides and broadcasts, some with a member
that fails. It saves what is unique about each result, and any error, for a comparison of two runs.

Usage: stacks.py FILE COUNT LARGEST
"""

import pickle
import sys

import numpy as np

random = np.random.default_rng(1)
la = np.linalg


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def laid_out(a):
    """The same numbers, in another place and order in memory."""
    kind, axis = random.integers(8), random.integers(a.ndim)
    if kind == 0:
        return np.ascontiguousarray(a.swapaxes(axis, -1)).swapaxes(axis, -1)
    if kind == 1:
        return np.ascontiguousarray(a.swapaxes(-2, -1)).swapaxes(-2, -1) if a.ndim > 1 else a
    if kind == 2:
        return np.flip(np.flip(a, axis).copy(), axis)
    if kind == 3:
        return np.repeat(a, 2, axis)[(slice(None),) * axis + (slice(None, None, 2),)]
    if kind == 4:
        return np.pad(a, (1, 2), constant_values=np.nan)[(slice(1, -2),) * a.ndim]
    return a


class Case:
    def __init__(self, largest):
        self.dtype = np.dtype(random.choice(list("dddDDfF")))
        self.stack = [(), (), (1,), (3,), (7,), (7,), (2, 5), (0,)][random.integers(8)]
        self.m, self.n, self.k = random.integers(1, random.choice([5, largest]), 3)

    def numbers(self, *shape):
        parts = random.standard_normal((2, *shape))
        return (parts[0] + 1j * parts[1] if self.dtype.kind == "c" else parts[0]).astype(self.dtype)

    def general(self, m, n, may_broadcast=True):
        if may_broadcast and random.random() < 0.15:
            return np.broadcast_to(self.numbers(m, n), (*self.stack, m, n))
        return self.numbers(*self.stack, m, n)

    def spoiled(self, a):
        if a.size and a.flags.writeable and random.random() < 0.2:
            a.reshape(-1, *a.shape[-2:])[-1, -1] = random.choice([0, 0, np.nan])
        return laid_out(a)

    def square(self):
        return self.spoiled(self.general(self.n, self.n))

    def hermitian(self, upper):
        """Positive definite, with NaN in the triangle that is not to be read."""
        a = self.general(self.n, self.n)
        a = np.einsum("...ij,...kj->...ik", a, a.conj()) + np.eye(self.n, dtype=self.dtype)
        unread = np.tril(np.ones((self.n, self.n), bool), -1)
        return np.where(unread if upper else unread.T, self.dtype.type(np.nan), a)

    def matmul(self):
        a, b = self.spoiled(self.general(self.m, self.k)), laid_out(self.general(self.k, self.n))
        if random.random() < 0.5:
            return a @ b, a @ adjoint(a), a @ self.numbers(self.k)
        out = laid_out(self.general(self.m, self.n, False))
        return np.matmul(a, b, out=out), out.base if out.base is not None else 0

    def overlapping(self):
        a = self.general(self.n, self.n, False)
        return (np.matmul(a, a[::-1], out=a),)

    def solve(self):
        a, b = self.square(), laid_out(self.general(self.n, self.k))
        return la.solve(a, b), la.solve(a, self.numbers(self.n)) if a.ndim == 2 else 0

    def inv(self):
        a = self.square()
        with np.errstate(invalid="ignore"):  # the members that fail are NaN, and the others right
            each = la._umath_linalg.inv(a.astype(np.result_type(a, "d")))
        return each, np.isfinite(each).all() and la.inv(a)

    def det(self):
        a = self.square() / 3
        return *la.slogdet(a), la.det(a)

    def cholesky(self):
        options = {"upper": True} if np.__version__ >= "2" and random.random() < 0.5 else {}
        return (la.cholesky(self.spoiled(self.hermitian(bool(options))), **options),)

    def eigh(self):
        half = random.choice(["L", "U"])
        a = laid_out(self.hermitian(half == "U"))
        w, v = la.eigh(a, half)
        return w, la.eigvalsh(a, half), np.einsum("...ij,...j,...kj->...ik", v, w, v.conj())

    def svd(self):
        a = laid_out(self.general(self.m, self.n))
        u, s, vt = la.svd(a, full_matrices=random.random() < 0.5)
        k = s.shape[-1]
        product = np.einsum("...ij,...j,...jk->...ik", u[..., :k], s, vt[..., :k, :])
        return s, la.svd(a, compute_uv=False), product, adjoint(u) @ u, vt @ adjoint(vt)

    def qr(self):
        a = laid_out(self.general(self.m, self.n))
        return *la.qr(a, random.choice(["reduced", "complete"])), la.qr(a, "r")

    def lstsq(self):
        a = self.numbers(self.m, self.n)
        a[:, -1] = a[:, 0] if random.random() < 0.3 else a[:, -1]
        return la.lstsq(laid_out(a), laid_out(self.numbers(self.m, self.k)), rcond=1e-5)


KINDS = "matmul matmul overlapping solve solve inv det cholesky eigh svd qr lstsq"


def outcome(case, kind):
    flags = []
    with np.errstate(all="call", under="ignore", call=lambda name, _: flags.append(name)):
        try:
            results = [np.array(x) for x in getattr(case, kind)()]
        except la.LinAlgError as error:
            results = str(error)
    return f"{kind} {vars(case)}", case.dtype.char, results, flags


def main(path, count, largest):
    kinds = KINDS.split()
    outcomes = [outcome(Case(int(largest)), kinds[i % len(kinds)]) for i in range(int(count))]
    plain = [
        (
            name,
            letter,
            results if isinstance(results, str) else [x.tolist() for x in results],
            flags,
        )
        for name, letter, results, flags in outcomes
    ]
    with open(path, "wb") as file:
        pickle.dump(plain, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
