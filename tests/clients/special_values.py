"""Plants an Inf or a NaN in an operand, and prints which results are finite, infinite or NaN."""

import ctypes
import itertools
import sys
import zlib

import numpy as np

blas = ctypes.CDLL(sys.argv[1])
random = np.random.default_rng(1)
CALLS = [("gemm", "NN"), ("gemm", "TN"), ("symm", "LL"), ("symm", "RU"), ("syr2k", "LN")]
CALLS += [(name, flags) for name in ("trmm", "trsm") for flags in ("LLNN", "LUTU", "RLNU", "RUNN")]

SIZES = ("f", 45), ("d", 45), ("D", 45), ("f", 420), ("d", 420), ("D", 210)

for (name, flags), (dtype, n) in itertools.product(CALLS, SIZES):
    for operand, value in ("a", np.nan), ("a", np.inf), ("b", np.inf), ("b", np.nan):
        a, b, c = (np.asfortranarray(random.random((n, n)) + 1, dtype) for _ in range(3))
        a[:] = a / (4 * n) + np.eye(n)
        planted = a if operand == "a" else b
        planted[n // 2 + 1, 3] = planted[3, n // 2 + 1] = value
        if name == "gemm":
            (b if operand == "a" else a)[3, 5] = 0  # NaN times 0 is NaN
        size, one = ctypes.byref(ctypes.c_int(n)), np.ones(1, dtype).ctypes
        arguments = [*(flag.encode() for flag in flags), *[size] * (3 if name == "gemm" else 2)]
        arguments += [one, a.ctypes, size, b.ctypes, size]
        result = b if name.startswith("tr") else c
        arguments += [] if result is b else [one, c.ctypes, size]
        getattr(blas, {"f": "s", "d": "d", "D": "z"}[dtype] + name + "_")(*arguments)
        # Which part of a complex number turns to NaN depends on how its product is written.
        # Solves also differ among providers in whether a value that is not finite is Inf or NaN.
        exact = dtype != "D" and name != "trsm"
        kinds = np.isfinite(result) + 2 * (np.isnan(result) & exact)
        print(name, flags, dtype, n, operand, value, zlib.crc32(kinds.tobytes()))
