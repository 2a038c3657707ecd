"""Each vendor call fails in turn, once and for good, and the result is still right."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILD, TESTS, check_rows, compile_to, fake_only, python, run

pytestmark = fake_only

# Under the cap, each has several tiles: so a fault can find some committed and others not.
FAMILIES = {
    "gemm": {"routine": "dgemm", "beta": 2},
    "symm": {"routine": "csymm", "side": "R", "beta": 2},
    "herk": {"routine": "cherk", "beta": 2},
    "syr2k": {"routine": "dsyr2k", "uplo": "U", "beta": 2, "k": 20},
    "gemmt": {"routine": "dgemmt", "beta": 2},
    "trmm": {"routine": "dtrmm"},
    "trmm out of place": {"routine": "dtrmm", "side": "R", "ldc": 60},
    "trsm": {"routine": "dtrsm", "alpha": 2},
    "trsm on the right": {"routine": "dtrsm", "side": "R"},
    "gemm batch": {"routine": "dgemm_batch", "n": 12, "batch": 30, "beta": 2},
    "trsm batch": {"routine": "dtrsm_batch_strided", "n": 12, "batch": 30},
}
MODES = ["FAKE_GPU_FAIL", "FAKE_GPU_FAIL_FROM"]


def at_every_call(attempt, record_property, first=1):
    """One copying thread makes the sequence of vendor calls repeat from run to run."""
    calls = attempt(OPENBLAS_NUM_THREADS=1).fake["calls"]
    points = [{mode: n} for n in range(first, calls + 1) for mode in MODES]
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda point: attempt(OPENBLAS_NUM_THREADS=1, **point), points))
    record_property("fault points", len(points))
    assert all(outcome.stderr == "" for outcome in outcomes)
    assert sum(outcome.report["cpu_calls"] > 0 for outcome in outcomes) > 0.8 * len(points)
    return outcomes


@pytest.mark.parametrize(("family", "vendor"), [*((f, "cuda") for f in FAMILIES), ("trsm", "hip")])
def test_level3(family, vendor, record_property):
    def attempt(**faults):
        options = {"gpu": vendor, "OFFBLAS_DEVICE_MEMORY": "64K", **faults}
        return check_rows([{"n": 56, **FAMILIES[family]}], "--anywhere", **options)

    outcomes = at_every_call(attempt, record_property)
    assert any("dropped" in outcome.report["gpu_problem"] for outcome in outcomes)


def test_lapack(tmp_path, record_property):
    program = compile_to(tmp_path / "a", "gfortran", TESTS / "programs/solvers.f90", "-lopenblas")
    assert run(program).report["gpu_calls"] == 12
    at_every_call(lambda **faults: run(program, **faults), record_property)


def test_one_of_two_devices_fails():
    rows = [{"routine": "dtrsm", "m": 64, "n": 140000}]
    options = {"FAKE_GPU_DEVICES": 2, "OFFBLAS_DEVICES": "all", "OPENBLAS_NUM_THREADS": 1}
    calls = check_rows(rows, **options).fake["calls"]
    outcome = check_rows(rows, "--anywhere", FAKE_GPU_FAIL=calls // 2, **options)
    assert outcome.report["cpu_reasons"] == {"GPU fault": 1}


def test_the_gpu_is_tried_again_unless_it_is_lost():
    rows = [{"routine": "dgemm", "n": 40, "beta": 1}] * 5
    point = check_rows(rows[:1]).fake["calls"] + 4
    assert check_rows(rows, "--anywhere", FAKE_GPU_FAIL=point).report["gpu_calls"] == 4
    lost = check_rows(rows, "--anywhere", FAKE_GPU_FAIL_FROM=point).report
    assert lost["cpu_reasons"] == {"GPU fault": 1, "GPU lost": 3}


def test_no_memory_means_the_cpu_for_that_call_only():
    script = """
import os, numpy as np
a = np.ones((99, 99))
os.environ['FAKE_GPU_ALLOCATION'] = '0'
assert (a @ a)[0, 0] == 99
del os.environ['FAKE_GPU_ALLOCATION']
assert (a @ a)[0, 0] == 99"""
    report = python(script).report
    assert (report["gpu_calls"], report["cpu_reasons"]) == (1, {"no memory": 1})


@pytest.mark.parametrize(
    ("hollow", "problem", "offloads"),
    [("libcuda.so.1", "too old: it lacks cuInit", False), ("libcublas.so.13", "cublasSgemm", True)],
)
def test_a_library_that_lacks_a_symbol(tmp_path, hollow, problem, offloads):
    compile_to(tmp_path / hollow, "gcc", "-shared", "-x", "c", "/dev/null")
    if offloads:
        (tmp_path / "libcuda.so.1").symlink_to(BUILD / "tests/libfake.so")
    outcome = run(sys.executable, TESTS / "clients/products.py", gpu=None, LD_LIBRARY_PATH=tmp_path)
    assert problem in outcome.report["gpu_problem"]
    assert (outcome.report["gpu_calls"] > 0, outcome.stderr) == (offloads, "")
