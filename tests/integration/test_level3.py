"""The oracle on seeded random calls, and what the pipeline promises about memory and traffic."""

import pytest
from harness import DEBIAN, NETLIB, REAL_GPU, check_rows, fake_only, offblas, python, selftest

MIB = 2**20


def test_small_calls(backend):
    outcome = selftest("--count", 3000, "--largest", 70, **backend)
    assert len(outcome.report["routines"]) == 70


def test_calls_of_many_tiles(backend):
    selftest("--count", 150, "--largest", 1100, "--seed", 2, "--repeats", 1, **backend)


@pytest.mark.parametrize(("cap", "largest"), [(64, 150), (300, 400), (4096, 900)])
def test_calls_larger_than_the_cap(cap, largest, backend):
    options = {"OFFBLAS_DEVICE_MEMORY": f"{cap}K", "FAKE_GPU_SEED": cap, **backend}
    outcome = selftest("--count", 200, "--largest", largest, "--seed", cap, **options)
    assert REAL_GPU or outcome.fake["most_device"] <= cap * 1024


def test_a_tight_cap_keeps_traffic_down():
    row = {"routine": "sgemm", "m": 4096, "n": 4096, "k": 4096}
    outcome = check_rows([row], OFFBLAS_DEVICE_MEMORY="48M")
    assert outcome.report["gpu_bytes"] <= 10 * 4096 * 4096 * 4


def test_one_thread_does_all_the_copying():
    selftest("--count", 60, "--largest", 900, "--seed", 3, OPENBLAS_NUM_THREADS=1)


@pytest.mark.parametrize("provider", [None, NETLIB, DEBIAN / "blas64/libblas64.so.3"])
def test_the_cpu_serves_what_its_blas_lacks(provider):
    wide = provider and "64" in provider.name
    if wide:
        rows = [
            {"routine": name, "n": 70, "batch": 1 + 4 * ("batch" in name), "interface": interface}
            for name in ("zgemmt", "cherkx", "sgemm_batch", "dtrsm_batch_strided", "ztrmm_batch")
            for interface in ("fortran64", "row64")
        ]
        outcome = check_rows(rows, "--anywhere", mode="cpu", OFFBLAS_CPU_BLAS=provider)
    else:
        outcome = selftest("--anywhere", "--largest", 150, mode="cpu", OFFBLAS_CPU_BLAS=provider)
    assert outcome.report["gpu_calls"] == 0


@fake_only
def test_the_oracle_notices_lost_precision_and_a_call_left_on_the_cpu():
    rows = "routine,n\nsgemm,300\n"
    arguments = ["selftest", "--workload", "/dev/stdin"]
    coarse = offblas(*arguments, stdin=rows, check=False, FAKE_GPU_WRONG=1)
    assert (coarse.status, "the result is wrong" in coarse.stdout) == (1, True)
    absent = offblas(*arguments, stdin=rows, check=False, gpu=None)
    assert (absent.status, "not offloaded" in absent.stdout) == (1, True)


@pytest.mark.parametrize("variable", ["NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION"])
def test_vendor_variables_cannot_lower_the_precision(variable):
    rows = [{"routine": name, "n": n} for name in ("sgemm", "cgemm", "strsm") for n in (64, 1024)]
    check_rows(rows, **{variable: 1})


@pytest.mark.parametrize(
    ("routine", "matrices"),
    [("dgemm", 3), ("dsymm", 2.5), ("dsyrk", 1.5), ("dsyr2k", 2.5), ("dtrmm", 2.5), ("dtrsm", 2.5)],
)
@pytest.mark.parametrize("side", "LR")
def test_each_referenced_byte_crosses_once(routine, matrices, side):
    n = 1536
    outcome = check_rows([{"routine": routine, "n": n, "side": side}])
    crossed = outcome.report["gpu_bytes"]
    assert 1 <= crossed / (matrices * n * n * 8) < 1.05
    assert REAL_GPU or crossed == outcome.fake["bytes_up"] + outcome.fake["bytes_down"]


@pytest.mark.parametrize(("imaginary", "matrices"), [(0, 3), (1, 4)])
def test_c_goes_up_only_for_a_complex_beta(imaginary, matrices):
    row = {"routine": "cgemm", "n": 768, "beta": -0.5, "betai": imaginary}
    assert check_rows([row]).report["gpu_bytes"] == matrices * 768 * 768 * 8


@pytest.mark.parametrize(("trans_a", "trans_b"), [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_a_matrix_times_itself_goes_up_once(trans_a, trans_b, backend):
    script = f"""
import numpy as np
from scipy.linalg import blas
a = np.random.default_rng(1).random((1100, 1100)).T
c, x = blas.dgemm(1, a, a, trans_a={trans_a}, trans_b={trans_b}), a[0].copy()
assert np.allclose(c @ x, (a, a.T)[{trans_a}] @ ((a, a.T)[{trans_b}] @ x), rtol=1e-12)"""
    figures = python(script, **backend).report["routines"]["dgemm"]
    assert 1 <= figures["gpu_bytes"] / (2 * 1100 * 1100 * 8) < 1.05


def test_a_shared_input_crosses_once():
    row = {
        "routine": "dgemm_batch_strided",
        "m": 300,
        "n": 8,
        "k": 300,
        "batch": 400,
        "stride_a": 0,
    }
    crossed = check_rows([row]).report["gpu_bytes"]
    assert 1 <= crossed / (8 * (300 * 300 + 2 * 400 * 300 * 8)) < 1.05


@fake_only
def test_memory_is_pooled_and_bounded():
    large = {"routine": "dgemm", "m": 15000, "n": 15000, "k": 2}
    assert check_rows([large]).fake["most_pinned"] <= 256 * MIB
    assert check_rows([{"routine": "dgemm", "n": 300}] * 20).fake["allocations"] == 2


@fake_only
@pytest.mark.parametrize("limit", ["FAKE_GPU_MEMORY", "FAKE_GPU_ALLOCATION"])
def test_a_small_device_streams_the_problem(limit):
    rows = [{"routine": name, "n": 1000} for name in ("dgemm", "dtrsm", "dsyr2k")]
    assert check_rows(rows, **{limit: 4 * MIB}).fake["most_device"] <= 4 * MIB


@pytest.mark.parametrize("mode", ["gpu", "cpu"])
def test_sizes_past_32_bits(mode):
    huge = {"interface": "cblas64", "n": 40, "beta": 1}
    rows = [
        {**huge, "routine": routine, ld: 2**31 + 1, "transa": trans}
        for routine in ("sgemm", "ssymm", "dsyr2k", "sgemmt", "strsm")
        for ld in ("lda", "ldb", "ldc")
        for trans in "NT"
    ]
    rows += [
        {"routine": routine, "n": 3, "batch": 70000, "interface": "fortran64"}
        for routine in ("sgemm_batch", "sgemm_batch_strided", "strsm_batch")
    ]
    check_rows(rows, *(["--anywhere"] if mode == "cpu" else []), mode=mode)
