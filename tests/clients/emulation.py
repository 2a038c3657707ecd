"""Multiplies matrices that fixed point finds hard, and holds each element to the bound of native
arithmetic: k epsilon of |A| |B|, and an underflow for each term. Prints a digest of the results."""

import sys
import zlib

import numpy as np

n = int(sys.argv[1])
random = np.random.default_rng(22)


def powers(span, shape):
    return 2.0 ** random.integers(-span, span + 1, shape)


def normal(dtype):
    parts = random.standard_normal((2, n, n))
    return parts[0] + 1j * parts[1] if dtype is complex else parts[0]


def cases(dtype):
    a, b = normal(dtype), normal(dtype)
    yield "random", a, b
    yield "a sum that cancels", np.hstack([a, a]), np.vstack([b, -b * (1 + 2e-16)])
    yield "sparse", a * (random.random(a.shape) < 0.02), b * (random.random(b.shape) < 0.02)
    yield "triangular", np.triu(a), np.tril(b)
    yield "nearly diagonal", np.eye(n) + 1e-18 * a, np.eye(n) + 1e-18 * b
    yield "subnormal factor", a * 1e-310, b * 1e300
    yield "subnormal result", a * 1e-160, b * 1e-160
    yield "nearly overflowing", a * 1e152, b * 1e152
    kernel = np.exp(-(np.subtract.outer(*[np.arange(n)] * 2) ** 2) / 9.0)
    yield "a kernel that underflows", kernel * a, kernel * b
    for span in 4, 12, 30, 200:
        inner = powers(span, n)
        yield f"graded outside, {span}", powers(span, (n, 1)) * a, b * powers(span, n)
        yield f"graded inside, {span}", a * inner, b / inner[:, None]
        yield f"scaled anyhow, {span}", a * powers(span, a.shape), b * powers(span, b.shape)


digest = 0
for dtype, wide in (float, np.longdouble), (complex, np.clongdouble):
    for name, a, b in cases(dtype):
        c, rows = a @ b, random.choice(n, 40, replace=False)
        some, k = a[rows].astype(wide), len(b) + 2
        error = abs(c[rows] - some @ b.astype(wide))
        bound = k * (np.finfo(float).eps * (abs(some) @ abs(b.astype(wide))) + 2.0**-1073)
        assert (error <= bound).all(), (dtype, name, (error / bound).max())
        digest = zlib.crc32(c.tobytes(), digest)
print(digest)
