"""Inf and NaN end up where Netlib's reference puts them, and a solve is as good as substitution."""

import sys

import pytest
from harness import NETLIB, TESTS, python, run

pytestmark = pytest.mark.usefixtures("many_calls")


def test_inf_and_nan_spread_as_in_the_reference(backend):
    script = [sys.executable, TESTS / "clients/special_values.py", NETLIB]
    reference, outcome = run(*script, preload=False), run(*script, **backend)
    assert not set(outcome.stdout.splitlines()) - set(reference.stdout.splitlines())
    assert outcome.report["gpu_calls"] == len(reference.stdout.splitlines()) > 100


def test_ill_conditioned_solve_has_a_small_residual(backend):
    script = """
import numpy as np
from scipy.linalg import blas
random = np.random.default_rng(0)
for n, columns in (64, 64), (200, 3), (700, 300):
    a = np.eye(n) - np.triu(np.full((n, n), 40 / n), 1)
    assert abs(a[0, 1]) * (1 + 40 / n) ** (n - 2) > 1e12  # the corner of the inverse
    for side, times in (0, 'ik,kj'), (1, 'kj,ik'):
        b = np.einsum(times, a, random.standard_normal((n, columns)[:: 1 - 2 * side]))
        x = blas.dtrsm(1, a, b, side=side)
        residual = abs(np.einsum(times, a, x) - b) / np.einsum(times, abs(a), abs(x))
        assert residual.max() < 20 * np.finfo(float).eps, (n, side, residual.max())"""
    assert python(script, **backend).offloaded("dtrsm") == 6


def test_directed_rounding_stays_on_the_cpu():
    script = """
import ctypes, numpy as np
ctypes.CDLL('libm.so.6').fesetround(0x800)
assert (np.array([[1, 1e-30]] * 2) @ np.ones((2, 2)) > 1).all()"""
    assert python(script).report["routines"]["dgemm"]["cpu_reasons"] == {"directed rounding": 1}


def test_an_update_keeps_subnormals_whichever_thread_adds_it():
    script = """
import ctypes, numpy as np
from scipy.linalg import blas
zero, tiny = np.zeros((900, 9)), np.full((900, 900), 1e-310, order='F')
libm, environment = ctypes.CDLL('libm.so.6'), np.zeros(8, 'I')
libm.fegetenv(environment.ctypes)
environment[7] |= 0x8040  # flush to zero, and read subnormals as zero
libm.fesetenv(environment.ctypes)
assert blas.dgemm(1, zero, zero.T, 1, tiny).tobytes() == tiny.tobytes()"""
    assert python(script).offloaded("dgemm") == 1
