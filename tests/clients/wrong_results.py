"""Spoils each of the fake's results in turn, in each routine, and compares what the caller gets.

Prints the routines. The report shows that their checks caught something.
"""

import copy

import harness
import numpy as np
from scipy.linalg import get_lapack_funcs

n, random = 36, np.random.default_rng(1)
np.ones((9, 9)) @ np.ones((9, 9))
fake = harness.fake_gpu()

# The outputs that mean something, unless all do: by a name's end, and whether vectors are wanted.
RESULTS = {
    ("evd", False): [0],
    ("sdd", False): [1],
    ("eev", False): [0],
    ("evr", True): [0, 1, 2],
    ("qrf", True): [0, 1],
    ("gqr", True): [0],
    ("mqr", True): [0],
    ("qp3", True): [0, 1, 2],
    ("lsy", True): [1, 2, 3],
    ("qrt", True): [0],
}


def calls(dtype):
    """Each routine's name, arguments and options."""
    g = random.standard_normal((2, n, n))
    a = (g[0] + 1j * g[1] if dtype == "D" else g[0]) + 12 * np.eye(n)
    h, b, tall = a + a.conj().T, a[:, :5] + 1, np.vstack([a, a[::-1] + 1])
    lu, pivots, _ = get_lapack_funcs("getrf", [a])(a)
    factor = get_lapack_funcs("potrf", [a])(h + 9 * np.eye(n))[0]
    qr, tau, *_ = get_lapack_funcs("geqrf", [a])(a)
    real = dtype == "d"
    yield "getrf", (a,), {}
    yield "gesv", (a, b), {}
    yield "gesv", (a, np.tile(b, 1500)), {}
    yield "getrs", (lu, pivots, b), {}
    yield "getri", (lu, pivots), {}
    yield "potrf", (h + 9 * np.eye(n),), {}
    yield "posv", (h + 9 * np.eye(n), b), {}
    yield "potrs", (factor, b), {}
    yield "potri", (factor,), {}
    yield "trtrs", (factor, b), {}
    yield "trtri", (factor,), {}
    yield "geqrf", (a,), {}
    yield "orgqr" if real else "ungqr", (qr, tau), {}
    yield "ormqr" if real else "unmqr", ("L", "N", qr, tau, b, 999), {}
    for vectors in 0, 1:
        yield "syevd" if real else "heevd", (h,), {"compute_v": vectors}
        yield "gesdd", (a,), {"compute_uv": vectors}
    yield "sygvd" if real else "hegvd", (h, h + 9 * np.eye(n)), {}
    yield "gesdd", (tall,), {}
    sides, wide = np.vstack([b, b + 1]), a[:20] + 0
    big = np.kron(np.eye(4), h - 24 * np.eye(n)) + np.diag(np.arange(4 * n)) / 9 + 0.1
    ldl, blocks, _ = get_lapack_funcs("sytrf", [a])(h)
    v, t, _ = get_lapack_funcs("geqrt", [a])(8, a)
    yield "gels", (tall, sides), {}
    yield "gels", (wide, b), {}
    yield "gelsd", (tall, sides, 9999, 9999, *[9999] * (not real), 1e-9), {}
    yield "gelsy", (wide, b, np.zeros(n, "i"), 1e-9, 9999), {}
    yield "geqp3", (big[:72, :72],), {}
    yield "geqrt", (8, a), {}
    yield "gemqrt", (v, t, b), {}
    yield "sysv" if real else "hesv", (big, big[:, :3] + 1), {}
    yield "sytrs", (ldl, blocks, b), {}
    yield "sycon", (ldl, blocks, 1), {}
    yield "gecon", (lu, 1), {}
    yield "pocon", (factor, 1), {}
    yield "trcon", (factor,), {}
    yield "syevr" if real else "heevr", (h,), {"range": "I", "il": 2, "iu": 9}
    for vectors in 0, 1:
        yield "geev", (h + np.triu(a) / 99,), {"compute_vl": False, "compute_vr": vectors}


for dtype in "dD":
    for name, arguments, options in calls(dtype):
        routine = get_lapack_funcs(name, dtype=dtype)
        first = fake.results
        right = routine(*copy.deepcopy(arguments), **options)
        count = fake.results - first
        if not count:  # only built-in kernels ran
            continue
        print(routine.typecode + name)
        for which in range(1, count + 1):
            fake.wrong = fake.results + which
            found = routine(*copy.deepcopy(arguments), **options)
            fake.wrong = 0
            for i in RESULTS.get((name[-3:], all(options.values())), range(len(right))):
                x, y = found[i], right[i]
                # The CPU's vectors may differ from the GPU's in phase.
                assert np.abs(np.abs(x) - np.abs(y)).max() <= 1e-10 * np.abs(y).max(), (name, which)
