"""NumPy's calls are taken whole, and behave as NumPy's own."""

import pickle
import sys

import numpy as np
import pytest
from harness import LIBRARY, REAL_GPU, TESTS, fake_only, python, run

pytestmark = pytest.mark.usefixtures("many_calls")
ROUTINES = "gemm_batch_strided gesv getrf potrf gesdd geqrf gelsd"
DEBIANS = "/usr/bin/python3"  # with NumPy 1.24, the oldest that is supported


@pytest.mark.parametrize(
    ("interpreter", "count", "vendor"),
    [
        (sys.executable, 240, {}),
        (sys.executable, 60, {"gpu": "hip", "OFFBLAS_BACKEND": "hip"}),
        pytest.param(DEBIANS, 120, {}, marks=fake_only),
    ],
    ids=["newest", "hip", "oldest"],
)
def test_results_errors_and_flags_are_numpys(tmp_path, interpreter, count, vendor):
    def outcomes(name, **options):
        script = [interpreter, TESTS / "clients/stacks.py", tmp_path / name]
        report = run(*script, count, 150 if REAL_GPU else 40, **options).report
        return pickle.loads((tmp_path / name).read_bytes()), report

    (theirs, _), (ours, report) = outcomes("cpu", preload=False), outcomes("gpu", **vendor)
    for (name, letter, expected, flags), (_, _, found, raised) in zip(theirs, ours, strict=True):
        assert raised == flags, name
        if isinstance(expected, str) or isinstance(found, str):
            assert found == expected, name
            continue
        for x, y in zip(map(np.array, found), map(np.array, expected), strict=True):
            size = np.abs(y[np.isfinite(y)]).max(initial=1)
            tolerance = size * (1e-9 if letter in "dD" else 1e-5)
            np.testing.assert_allclose(x, y, 0, tolerance, err_msg=name)
    assert "failed its check" not in report["cpu_reasons"]
    for name in ROUTINES.split():
        assert sum(report["routines"].get(x + name, {}).get("gpu_calls", 0) for x in "dz") > 0


@pytest.mark.parametrize("dtype", ["d", "D"])
def test_stacks_of_hard_matrices(dtype):
    script = f"""
import numpy as np
from numpy import linalg as la
from clients.hard_cases import KINDS
random, n = np.random.default_rng(2), {130 if REAL_GPU else 37}
phases = np.exp(2j * random.random((n, 1))) if '{dtype}' == 'D' else np.ones((n, 1))
a = np.array([phases * kind(random, n) * phases.conj().T for kind in KINDS])
sizes = np.abs(a).sum(1).max(1)[:, None, None] + 1e-300
shifted = a / sizes + 1.01 * np.eye(n)
def check(expected, *factors, size=1):
    found = factors[0]
    for factor in factors[1:]:
        found = np.einsum('bij,bjk->bik', found, factor)
    assert (np.abs(found - expected) / size).max() < 30 * n * 2e-16
adjoint = lambda x: x.conj().swapaxes(1, 2)
(w, z), (u, s, vt), (q, r) = la.eigh(a), la.svd(a), la.qr(a)
for factors in (z * w[:, None], adjoint(z)), (u * s[:, None], vt), (q, r):
    check(a, *factors, size=sizes)
for unitary in z, u, vt, q:
    check(np.eye(n), adjoint(unitary), unitary)
check(shifted, (l := la.cholesky(shifted)), adjoint(l))
check(np.eye(n), shifted, la.inv(shifted), size=100)"""
    report = python(script).report
    assert report["cpu_calls"] == 0 < report["routines"]["dz"[dtype == "D"] + "gesdd"]["gpu_calls"]


def test_a_stack_is_one_call_and_only_its_failing_member_runs_again():
    script = """
import numpy as np
a = np.random.default_rng(1).random((40, 35, 35)) + 35 * np.eye(35)
b = a.copy()
b[17, 3] = b[17, 4] = 0
sign, size = np.linalg.slogdet(b)
assert list(np.flatnonzero(sign == 0)) == [17]
assert np.allclose(size[:17], np.linalg.slogdet(a)[1][:17])
assert np.allclose(np.einsum('bij,bjk->bik', a, np.linalg.inv(a)), np.eye(35))
assert np.allclose(a @ b, np.einsum('bij,bjk->bik', a, b))"""
    outcome = python(script)
    counts = {name: r["gpu_calls"] for name, r in outcome.report["routines"].items()}
    assert counts == {"dgetrf": 2, "dgesv": 1, "dgemm_batch_strided": 1}
    assert outcome.report["cpu_calls"] == outcome.fake["solver_calls"] == 0


def test_a_stack_that_is_larger_than_the_device_is_streamed():
    script = """
import numpy as np
a = np.random.default_rng(1).random((300, 20, 20)) + 20 * np.eye(20)
assert np.allclose(np.einsum('bij,bjk->bik', a, np.linalg.inv(a)), np.eye(20))"""
    outcome = python(script, OFFBLAS_DEVICE_MEMORY="1M")
    assert (outcome.offloaded("dgesv"), outcome.report["cpu_calls"]) == (1, 0)
    assert outcome.report["gpu_bytes"] > 2 * 300 * 20 * 20 * 8
    assert outcome.fake["most_device"] <= 1 << 20


@fake_only
def test_a_fault_at_any_point_leaves_the_stack_right():
    script = """
import numpy as np, harness
a = np.random.default_rng(1).random((6, 9, 9)) + 9 * np.eye(9)
calls = [np.linalg.inv, np.linalg.det, lambda x: np.linalg.qr(x, 'r'), lambda x: x @ a]
expected = [call(a) for call in calls]
gpu = harness.fake_gpu()
for point in range(1, 150, 2):
    for call, result in zip(calls, expected):
        gpu.fail = gpu.calls + point
        assert np.allclose(call(a), result)
        gpu.fail = 0
        a[0] @ a[0]"""
    assert python(script).report["cpu_reasons"]["GPU fault"] > 50


STACK = "numpy.linalg.inv(numpy.ones((6, 1, 1)))"
LOAD = f"library = ctypes.CDLL('{LIBRARY}'); library.offblas_intercept()"


@pytest.mark.parametrize(
    ("script", "preload"),
    [
        (f"import ctypes, numpy; {LOAD}; {STACK}", False),
        (f"import ctypes; {LOAD}; import numpy; {STACK}", False),
        (
            "import threading; t = threading.Thread(target=__import__, args=['numpy']); t.start()\n"
            f"t.join(); import numpy; {STACK}",
            True,
        ),
    ],
    ids=["after", "before", "in a thread"],
)
def test_the_loops_are_installed_however_numpy_arrives(script, preload):
    assert python(script, preload=preload).report["gpu_calls"] == 1


def test_a_loop_that_is_not_recognised_is_left_alone():
    script = f"""
import ctypes, numpy
from numpy.linalg import _umath_linalg as loops
loops.solve, inv = loops.inv, loops.inv
del loops.inv
{LOAD}
assert (inv(numpy.full((6, 1, 1), 2.0)) == 0.5).all()"""
    assert python(script, preload=False).report["gpu_calls"] == 6


def test_numpys_own_tests_of_matmul_and_einsum():
    modules = ["numpy._core.tests.test_multiarray", "numpy._core.tests.test_einsum"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not slow"]
    outcome = run(*command, "--pyargs", *modules, "-k", "matmul or einsum or TestDot")
    assert outcome.offloaded("dgemm_batch_strided") > 0 < outcome.offloaded("dgemv")
