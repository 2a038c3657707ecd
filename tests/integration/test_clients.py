"""Unmodified programs check their own results, and the report shows that the GPU made them."""

import shutil
import sys

import pytest
from harness import BUILD, DEBIAN, LINK, TESTS, compile_to, needs_debian_programs, run

CLIENTS = TESTS / "clients"
GFORTRAN = shutil.which("gfortran") or "gfortran-13"
PYTHONS = {"wheels": sys.executable, "debian": "/usr/bin/python3"}


@pytest.mark.parametrize("source", PYTHONS)
def test_numpy_and_scipy(source):
    if source == "debian":
        needs_debian_programs()
    outcome = run(PYTHONS[source], CLIENTS / "products.py")
    for letter in "sdcz":
        assert outcome.offloaded(letter + "gemm") >= 3
        assert all(outcome.offloaded(letter + name) == 1 for name in ("syrk", "trmm", "trsm"))
    assert outcome.stderr == ""


def test_r():
    needs_debian_programs()
    outcome = run("Rscript", CLIENTS / "products.R")
    assert all(outcome.offloaded(name) == 1 for name in ("dgemm", "dsyrk", "zgemm", "dtrsm"))


def test_octave():
    needs_debian_programs()
    outcome = run("octave-cli", "--no-init-file", CLIENTS / "products.m")
    assert all(outcome.offloaded(name) == 1 for name in ("dgemm", "dsyrk", "zherk", "sgemm"))


@pytest.mark.parametrize("mode", ["gpu", "cpu"])
@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("bits", [32, 64])
def test_gfortran(tmp_path, bits, linked, mode):
    provider = DEBIAN / ("blas64/libblas64.so.3" if bits == 64 else "blas/libblas.so.3")
    flags = ["-fdefault-integer-8"] if bits == 64 else []
    libraries = LINK if linked else [provider, f"-Wl,-rpath,{provider.parent}"]
    program = compile_to(tmp_path / "a", GFORTRAN, *flags, CLIENTS / "products.f90", *libraries)
    cpu_blas = provider if linked and bits == 64 else None
    outcome = run(program, mode=mode, preload=not linked, OFFBLAS_CPU_BLAS=cpu_blas)
    assert outcome.report[f"{mode}_calls"] == 3


@pytest.mark.parametrize("flags", [[], ["-DWIDE"]])
def test_fortran_module(tmp_path, flags):
    sources = [BUILD / "generated/offblas.f90", CLIENTS / "module.F90"]
    options = ["-std=f2008", "-ffree-line-length-none", *flags]
    program = compile_to(tmp_path / "a", GFORTRAN, *options, *sources, *LINK)
    assert run(program, preload=False).stdout == "5\n"


def test_fortran_example():
    outcome = run(BUILD / "fortran-example")
    assert outcome.stdout == "The last row of each product holds 200\n"
    assert outcome.offloaded("dtrmm_batch_strided") == 1


def test_with_no_gpu_everything_runs_silently_on_the_cpu():
    outcome = run(sys.executable, CLIENTS / "products.py", gpu=None)
    assert (outcome.stdout, outcome.stderr, outcome.report["gpu_calls"]) == ("", "", 0)
    assert list(outcome.report["cpu_reasons"]) == ["no GPU"]
    assert "libcuda.so.1" in outcome.report["gpu_problem"]
