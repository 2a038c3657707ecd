"""Each vendor call in turn fails, loses the device or kills the server, and the result is right."""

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
MODES = ["FAKE_GPU_FAIL", "FAKE_GPU_FAIL_FROM", "FAKE_GPU_KILL"]


def at_every_call(attempt, record_property, step=1):
    """With one copying thread, the sequence of vendor calls differs little from run to run."""
    calls = attempt(OPENBLAS_NUM_THREADS=1).fake["calls"]
    points = [{mode: n} for n in range(1, calls + 1) for mode in MODES][::step]
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda point: attempt(OPENBLAS_NUM_THREADS=1, **point), points))
    record_property("fault points", len(points))
    assert all(outcome.stderr == "" for outcome in outcomes)
    assert sum(outcome.report["cpu_calls"] > 0 for outcome in outcomes) > 0.5 * len(points)
    return outcomes


@pytest.mark.parametrize(("family", "vendor"), [*((f, "cuda") for f in FAMILIES), ("trsm", "hip")])
def test_level3(family, vendor, record_property):
    def attempt(**faults):
        options = {"gpu": vendor, "OFFBLAS_DEVICE_MEMORY": "64K", **faults}
        return check_rows([{"n": 56, **FAMILIES[family]}], "--anywhere", **options)

    # With a step of 2, each call still meets one or two of the three kinds of fault.
    outcomes = at_every_call(attempt, record_property, 1 if family in ("gemm", "trsm") else 2)
    assert any("ended during a call" in outcome.report["gpu_problem"] for outcome in outcomes)


@pytest.mark.usefixtures("many_calls")
def test_lapack(tmp_path, record_property):
    program = compile_to(tmp_path / "a", "gfortran", TESTS / "programs/solvers.f90", "-lopenblas")
    assert run(program).report["gpu_calls"] == 12
    at_every_call(lambda **faults: run(program, **faults), record_property, step=11)


def test_emulation(record_property):
    def attempt(**faults):
        rows = [{"n": 56, **FAMILIES["gemm"]}]
        return check_rows(rows, "--anywhere", OFFBLAS_EMULATION=1, **faults)

    at_every_call(attempt, record_property, step=5)


def test_one_of_two_devices_fails():
    rows = [{"routine": "dtrsm", "m": 64, "n": 140000}]
    options = {"FAKE_GPU_DEVICES": 2, "OFFBLAS_DEVICES": "all", "OPENBLAS_NUM_THREADS": 1}
    calls = check_rows(rows, **options).fake["calls"]
    outcome = check_rows(rows, "--anywhere", FAKE_GPU_FAIL=calls // 2, **options)
    assert outcome.report["cpu_reasons"] == {"GPU fault": 1}


MULTIPLY = """
import harness, numpy as np
a = np.ones((99, 99))
def multiply(times):
    assert all((a @ a == 99).all() for _ in range(times))
multiply(1)
fake = harness.fake_gpu()
"""


@pytest.mark.parametrize(("control", "starts"), [("fail", 1), ("kill", 2), ("hang", 2)])
def test_the_gpu_is_tried_again_after_a_fault(control, starts):
    outcome = python(MULTIPLY + f"fake.{control} = fake.calls + 2; multiply(4)")
    assert (outcome.report["gpu_calls"], outcome.report["cpu_reasons"]) == (4, {"GPU fault": 1})
    assert outcome.fake.starts == starts


def test_a_device_that_keeps_failing_is_dropped():
    report = python(MULTIPLY + "fake.fail_from = fake.calls + 2; multiply(6)").report
    assert (report["gpu_calls"], report["cpu_reasons"]["GPU lost"] >= 4) == (1, True)
    assert "dropped" in report["gpu_problem"]


def test_no_memory_means_the_cpu_for_that_call_only():
    script = MULTIPLY + "fake.allocation = 2**30; multiply(1)"
    report = python(script, FAKE_GPU_ALLOCATION=0).report
    assert (report["gpu_calls"], report["cpu_reasons"]) == (1, {"no memory": 1})


@pytest.mark.parametrize("vendor", ["cuda", "hip"])
@pytest.mark.usefixtures("many_calls")
def test_no_slightly_wrong_result_reaches_the_caller(vendor):
    outcome = run(sys.executable, TESTS / "clients/wrong_results.py", gpu=vendor)
    routines = outcome.report["routines"]
    caught = {name for name, r in routines.items() if "failed its check" in r["cpu_reasons"]}
    lacking = {"dgeev", "zgeev"} if vendor == "hip" else set()
    assert caught >= set(outcome.stdout.split()) - lacking > {"dgetrf", "zgesdd"}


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
