"""The offblas command."""

import csv
import io
import os
import shutil
import signal
import subprocess
import sys

import pytest
from harness import (
    BUILD,
    COMMAND,
    LIBRARY,
    LINK,
    NETLIB,
    ROOT,
    TESTS,
    compile_to,
    fake_only,
    offblas,
    run,
)
from hypothesis import given, settings
from hypothesis import strategies as st

ROCBLAS = (
    "./rocblas-bench -f gemm_strided_batched -r f32_r --transposeA N --transposeB T -m 64 -n 45 "
    "-k 45 --alpha 1.0 --lda 64 --stride_a 2880 --ldb 45 --stride_b 2025 --beta 0.0 --ldc 64 "
    "--stride_c 2880 --batch 14 -i 5"
)
CLEAN = "routine,transa,m,n,k,alpha\ndgemm,T,30,20,10,0.5\nzsyrk,N,,8,4,1\n"
FUZZ = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def bench(*arguments, **options):
    return list(
        csv.DictReader(io.StringIO(offblas("bench", "--csv", *arguments, **options).stdout))
    )


def shapes(rows):
    return [[row[key] for key in ("routine", "flags", "m", "n", "k", "batch")] for row in rows]


def test_run_passes_everything_through():
    script = """
import os, sys, numpy as np
np.ones((9, 9)) @ np.ones((9, 9))
print(sys.argv[1:], os.environ['LD_PRELOAD'])
sys.exit(7)"""
    command = ["run", "--report", "--", sys.executable, "-c", script, "a b", "--report"]
    outcome = offblas(*command, check=False, LD_PRELOAD="libm.so.6")
    assert (outcome.status, outcome.stdout) == (7, f"['a b', '--report'] libm.so.6:{LIBRARY}.0\n")
    assert ["dgemm", "0-63", "1"] in [line.split()[:3] for line in outcome.stderr.splitlines()]
    assert offblas("run", "sh", "-c", "kill -TERM $$", check=False).status == -signal.SIGTERM
    assert offblas("run", "no-such-program", check=False).status == 127


def test_run_from_a_folder_with_a_space(tmp_path):
    folder = tmp_path / "my tools"
    folder.mkdir()
    for file in COMMAND, BUILD / "liboffblas.so.0":
        shutil.copy(file, folder)
    script = TESTS / "clients/products.py"
    assert run(folder / "offblas", "run", sys.executable, script, preload=False).offloaded("dgemm")


def test_info_gives_each_problem_a_remedy():
    text = offblas("info", gpu=None).stdout
    assert text.count("Problem:") == text.count("Remedy:") > 0
    assert "GPU: none" in text
    assert "CPU BLAS: /" in text
    refused = offblas("selftest", gpu=None, check=False)
    assert (refused.status, "no GPU to test" in refused.stderr) == (2, True)


@fake_only
@pytest.mark.parametrize(
    ("libraries", "verdict"),
    [
        ([NETLIB], "can be reached\n"),
        ([NETLIB.with_name("libblas.a")], "linked into it statically"),
        (["-static", NETLIB.with_name("libblas.a")], "it is linked statically"),
    ],
)
def test_info_on_a_program(tmp_path, libraries, verdict):
    program = compile_to(tmp_path / "a", "gfortran", TESTS / "clients/products.f90", *libraries)
    assert verdict in offblas("info", program, gpu=None).stdout


@pytest.mark.parametrize(
    "words", ["--help", "--version", "run -h", "info -h", "bench -h", "selftest -h"]
)
def test_help(words):
    assert offblas(*words.split()).stdout.startswith(("Usage: offblas", "offblas 0."))


def test_bench_times_peers_and_the_floor(tmp_path):
    rows = bench("dgemm", "--sweep", "32:128", "--against", f'@"x={NETLIB}')
    assert [(row["n"], row["on"]) for row in rows] == [(n, "GPU") for n in ("32", "64", "128")]
    assert all(
        float(row[key]) > 0 for row in rows for key in ("GFLOP/s", "'@\"x ms", "'@\"x ratio")
    )
    assert rows[-1]["floor ms"]
    table, picture = tmp_path / "a.csv", tmp_path / "a.png"
    table.write_text(offblas("bench", "--csv", "sgemm", "--sweep", "8:24:8").stdout)
    subprocess.run(
        [sys.executable, ROOT / "tools/bench/python/plot.py", table, picture], check=True
    )
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_bench_fails_on_a_wrong_result(tmp_path):
    wrong = compile_to(tmp_path / "p", "gcc", "-shared", "-fPIC", TESTS / "binding/provider.c")
    outcome = offblas("bench", "dgemm", 20, "--against", wrong, check=False)
    assert (outcome.status, "WRONG" in outcome.stdout) == (1, True)


def test_bench_decisions():
    outcome = offblas(
        "bench", "--random", 3, "--largest", 60, "--decisions", mode=None, OFFBLAS_CPU_BLAS=NETLIB
    )
    assert "offblas / the better side" in outcome.stdout


def test_bench_takes_rocblas_bench_lines(tmp_path):
    expected = [["sgemm_batch_strided", "NT", "64", "45", "45", "14"]]
    assert shapes(bench(*ROCBLAS.split()[1:])) == expected
    script = tmp_path / "a.sh"
    split = ROCBLAS.replace("--alpha", "\\\r\n --alpha").replace("--batch", "--batch_count")
    script.write_text(
        f"#!/bin/sh\n# {ROCBLAS}\necho rocblas-bench starts\n{split} 2>&1 | tee log\n"
    )
    assert shapes(bench("--replay", script)) == expected
    script.write_text(f"\n{ROCBLAS}\n{ROCBLAS.replace('--lda 64', '--lda 6')}\n")
    assert "line 3: lda is 6" in offblas("bench", "--replay", script, check=False).stderr


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My shapes\n\n" + CLEAN.upper().replace(",", " , ") + ",,,\n",
        CLEAN.replace(",", ";").replace("0.5", "0,5").replace("30", "30,0"),
        CLEAN.replace(",", "\t").replace("dgemm", '"dgemm"').replace("\n", "\r"),
    ],
)
def test_workloads_as_people_save_them(tmp_path, text):
    path = tmp_path / "a.csv"
    path.write_bytes(text.encode())
    expected = [["dgemm", "TN", "30", "20", "10", "1"], ["zsyrk", "LN", "8", "8", "4", "1"]]
    assert shapes(bench("--workload", path, gpu=None)) == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (CLEAN.replace("30", '"1,024"').encode(), "line 2: m is '1,024'"),
        (CLEAN.replace("30", "1.000").encode(), "line 2: m is '1.000'"),
        (CLEAN.replace("alpha", "alfa").encode(), "line 1: 'alfa' is not known"),
        (CLEAN.replace("zsyrk", "dherk").encode(), "line 3: herk is for c and z only"),
        (CLEAN.replace("30,20", "900000,900000").encode(), "GB are free"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"", "found no rows"),
    ],
)
def test_a_bad_workload_is_refused_by_line(tmp_path, text, complaint):
    (tmp_path / "a.csv").write_bytes(text)
    outcome = offblas("bench", "--workload", tmp_path / "a.csv", check=False)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert complaint in outcome.stderr


def damaged(text):
    """Small sizes stay small: a digit may be replaced, but none is added."""
    junk = st.sampled_from([*',;"\n\r\t -=#\\+.eix', "", "nan", "-1", "1e99", "\0", "é", "--m"])
    edits = st.lists(st.tuples(st.integers(0, len(text) - 1), junk), min_size=1, max_size=3)
    return edits.map(lambda pairs: "".join(dict(pairs).get(i, c) for i, c in enumerate(text)))


@FUZZ
@given(
    st.one_of(
        st.tuples(st.just("--workload"), damaged(CLEAN)),
        st.tuples(st.just("--replay"), damaged(ROCBLAS)),
    )
)
def test_fuzz_the_file_parsers(case):
    """A library that is not there ends the run as soon as the file has been read."""
    arguments = ["--against", "/no/such.so", "-i", 1, case[0], "/dev/stdin"]
    outcome = offblas("bench", *arguments, stdin=case[1], gpu=None, mode="cpu", check=False)
    assert outcome.status == 2
    assert "/dev/stdin" in outcome.stderr or "could not be loaded" in outcome.stderr


@FUZZ
@given(
    st.sampled_from(["MODE", "DEVICES", "DEVICE_MEMORY", "BACKEND", "NONSENSE"]),
    st.text("0123456789.,;-eKMGiB gpual\"'\r\n%", max_size=30),
)
def test_fuzz_the_settings(name, value):
    assert run("true", **{f"OFFBLAS_{name}": value}).stderr.count("\n") <= 1


@fake_only
@pytest.mark.parametrize("bits", ["", "64"])
def test_a_legacy_program_links_with_the_library_alone(tmp_path, bits):
    flags = ["-fdefault-integer-8"] if bits else []
    libraries = [*LINK[:-1], f"-loffblas{bits}"]
    program = compile_to(
        tmp_path / "a", "gfortran", *flags, TESTS / "clients/legacy.f90", *libraries
    )
    assert run(program, preload=False).report["gpu_calls"] == 3


@fake_only
def test_every_standard_name_is_exported():
    def names(library):
        lines = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
        return {line.split()[2].split("@")[0] for line in lines.splitlines() if " T " in line}

    # Netlib's own helpers, and the error handlers, which are the provider's to define.
    missing = {name for name in names(NETLIB) - names(LIBRARY) if not name.endswith("sub_")}
    assert {name for name in missing if "xerbla" not in name} == {"cblas_scabs1", "cblas_dcabs1"}


@pytest.mark.skipif("TEST_CONDA" not in os.environ, reason="needs conda-forge's Julia and MKL")
@pytest.mark.parametrize(
    ("program", "script", "routines"),
    [
        (
            "julia/bin/julia",
            "solvers.jl",
            "dgemm dsyrk zherk dgetrf dgetrs dpotrf dgetri dsyevr dgesdd "
            "dgeqp3 dgeqrt dgemqrt dgeevx dsytrf dsytrs",
        ),
        ("mkl/bin/python", "products.py", "dgemm zsyrk strsm"),
        ("mkl/bin/python", "hard_matrices.py", "dgesdd dsyevd dgesv"),
    ],
)
def test_julia_and_mkl(program, script, routines):
    outcome = offblas("run", f"{os.environ['TEST_CONDA']}/{program}", TESTS / "clients" / script)
    assert all(outcome.offloaded(name) for name in routines.split())
