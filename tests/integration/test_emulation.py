"""Products in double from INT8 units. The fake checks their set-up, but computes natively."""

import sys

import pytest
from harness import (
    NETLIB,
    REAL_GPU,
    TESTS,
    check_rows,
    fake_only,
    offblas,
    python,
    run,
    selftest,
)

FORCED = {"OFFBLAS_EMULATION": 1}
PRODUCT = [{"routine": "dgemm", "n": 300}]


def test_errors_are_within_the_native_bound_and_repeat():
    script = [sys.executable, TESTS / "clients/emulation.py", 1100 if REAL_GPU else 70]
    first, second, native = run(*script, **FORCED), run(*script, **FORCED), run(*script)
    assert first.stdout == second.stdout
    assert first.report["gpu_calls"] == 42
    assert first.stdout != native.stdout if REAL_GPU else first.fake["emulated"] >= 42
    assert native.fake["emulated"] == 0


@pytest.mark.usefixtures("many_calls")
def test_inf_and_nan_spread_as_in_the_reference():
    script = [sys.executable, TESTS / "clients/special_values.py", NETLIB]
    outcome = run(*script, **FORCED)
    assert outcome.stdout == run(*script, preload=False).stdout
    assert REAL_GPU or outcome.fake["emulated"] > 50


def test_the_oracle_on_products_of_several_blocks():
    selftest("--count", 60, "--largest", 600, **FORCED)
    shapes = (2100, 9, 9), (9, 2100, 9), (9, 9, 4200), (1100, 1100, 3)
    rows = [
        {"routine": f"{letter}gemm", "m": m, "n": n, "k": k, "transa": trans, "beta": 2}
        for letter, trans in ("dN", "dT", "zC")
        for m, n, k in shapes
    ]
    outcome = check_rows(rows, **FORCED)
    assert REAL_GPU or outcome.fake["emulated"] > len(rows)


@fake_only
def test_single_precision_and_amd_are_left_alone():
    assert check_rows([{"routine": "cgemm", "n": 300}], **FORCED).fake["most_device"] < 2**28
    assert check_rows(PRODUCT, gpu="hip", **FORCED).fake["most_device"] < 2**28


@fake_only
def test_the_workspace_counts_towards_the_cap_and_is_given_back():
    assert check_rows(PRODUCT, OFFBLAS_DEVICE_MEMORY="900M", **FORCED).fake["emulated"] == 0
    script = """
import harness, numpy as np
a = np.random.default_rng(1).random((200, 200))
assert np.allclose(np.linalg.solve(a, a @ a), a)
fake = harness.fake_gpu()
assert fake.used[0] > 2**29 and harness.eventually(lambda: not fake.used[0])
before = fake.emulated
assert np.allclose(np.linalg.cholesky(np.eye(9) * 4), np.eye(9) * 2) and fake.emulated > before"""
    outcome = python(script, OFFBLAS_DEVICE_MEMORY="1G", **FORCED)
    assert (outcome.report["cpu_calls"], outcome.fake["most_device"] <= 2**30) == (0, True)


@fake_only
def test_a_resident_matrix_makes_way_for_the_workspace():
    script = """
import harness, numpy as np
large, a = np.ones((12000, 12000), 'f'), np.ones((99, 99))
for _ in range(4):
    assert (large @ large[0])[5] == 12000
assert harness.fake_gpu().used[0] > 2**29 and (a @ a)[5, 5] == 99"""
    figures = python(script, OFFBLAS_DEVICE_MEMORY="1G", **FORCED).fake
    assert (figures["emulated"], figures["most_device"] <= 2**30) == (1, True)


@fake_only
def test_calls_follow_the_choice(tmp_path):
    options = {"OFFBLAS_EMULATION": "auto", "OFFBLAS_CPU_BLAS": NETLIB, "XDG_CACHE_HOME": tmp_path}
    rows = [{"routine": "dgemm", "n": 900}] * 3
    for _ in range(2):  # the second run measures nothing
        outcome = check_rows(rows, "--anywhere", mode=None, FAKE_GPU_GEFORCE=1, **options)
    assert outcome.fake["emulated"] >= outcome.offloaded("dgemm") > 0


@pytest.mark.parametrize("is_geforce", [0, pytest.param(1, marks=fake_only)])
def test_it_is_chosen_only_where_calibration_finds_it_faster(tmp_path, is_geforce):
    """A real GPU is taken to be one with fast doubles. The second run reads the cache."""
    options = {"FAKE_GPU_GEFORCE": is_geforce, "XDG_CACHE_HOME": tmp_path, "mode": None}
    for _ in range(2):
        lines = offblas("info", OFFBLAS_EMULATION=" Auto", **options).stdout.splitlines()
        assert [line[0] for line in lines if "emulation" in line] == ["d", "z"] * is_geforce
