"""Spoils each of the fake's results in turn, in each routine, and compares what the caller gets.

Prints the routines. The report shows that their checks caught something.
"""

import harness
import numpy as np
from scipy.linalg import get_lapack_funcs

n, random = 36, np.random.default_rng(1)
np.ones((9, 9)) @ np.ones((9, 9))
fake = harness.fake_gpu()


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
    yield "gesdd", (tall,), {"full_matrices": 0}


for dtype in "dD":
    for name, arguments, options in calls(dtype):
        routine = get_lapack_funcs(name, dtype=dtype)
        first = fake.results
        right = routine(*arguments, **options)
        count = fake.results - first
        if not count:  # only built-in kernels ran
            continue
        print(routine.typecode + name)
        for which in range(1, count + 1):
            fake.wrong = fake.results + which
            found = routine(*arguments, **options)
            fake.wrong = 0
            if not all(options.values()) and "full_matrices" not in options:
                values = 1 if name == "gesdd" else 0
                found, expected = found[values : values + 1], right[values : values + 1]
            else:
                expected = right
            results = list(zip(found, expected, strict=True))
            for x, y in results[:-2] if name.endswith(("qr", "qrf", "qp3")) else results:
                # The CPU's vectors may differ from the GPU's in phase.
                assert np.abs(np.abs(x) - np.abs(y)).max() <= 1e-10 * np.abs(y).max(), (name, which)
