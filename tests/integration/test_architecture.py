"""What each processor's code in core/host must do. tools/check-arm runs these on aarch64."""

import pytest
from harness import (
    REFERENCE,
    REFERENCE_PATH,
    TESTS,
    compile_to,
    offblas,
    run,
    selftest,
)

pytestmark = pytest.mark.arm


@pytest.mark.parametrize("kernels", ["auto", "builtin"])
def test_the_oracle(kernels):
    arguments = ["--count", 400, "--hard", 6, "--largest", 40]
    assert len(selftest(*arguments, OFFBLAS_KERNELS=kernels).report["routines"]) > 65


def test_the_oracle_on_many_tiles_and_on_the_cpu():
    selftest("--count", 30, "--largest", 200, OFFBLAS_DEVICE_MEMORY="300K")
    assert selftest("--anywhere", "--count", 400, "--largest", 40, mode="cpu").report["cpu_calls"]


@pytest.mark.parametrize("mode", ["gpu", "cpu"])
@pytest.mark.parametrize("report", ["1", None])
def test_arguments_results_and_floating_point_state(tmp_path, mode, report):
    """Under a report on the terminal, the routines that are not taken pass through us too."""
    program = compile_to(tmp_path / "a", "gcc", TESTS / "programs/conventions.c", *REFERENCE, "-lm")
    outcome = run(program, mode=mode, OFFBLAS_REPORT=report, LD_LIBRARY_PATH=REFERENCE_PATH)
    assert outcome.stdout == f"{3 * (mode == 'gpu')}\n"
    assert not report or all(name in outcome.stderr for name in ("zdotc", "cdotu", "dgbmv"))


def test_lapack(tmp_path):
    program = compile_to(tmp_path / "a", "gfortran", TESTS / "programs/solvers.f90", *REFERENCE)
    assert run(program, LD_LIBRARY_PATH=REFERENCE_PATH).report["gpu_calls"] == 12


def test_one_server_lingers_until_it_is_stopped(tmp_path):
    """With so little device memory it does not warm up, which is slow under qemu."""
    fake = {"FAKE_GPU_MEMORY": 2**28, "FAKE_GPU_STATS": None}
    options = {"XDG_RUNTIME_DIR": tmp_path, "OFFBLAS_LINGER": 60, **fake}
    for _ in range(2):
        selftest("--count", 5, "--largest", 40, **options)
    assert offblas("stop", **options).stdout == "Stopped 1 server.\n"
