"""LAPACK's routines run on the GPU, keep LAPACK's contract, and leave hard cases to the CPU."""

import re
import shutil
import sys

import numpy as np
import pytest
from harness import (
    DEBIAN,
    REAL_GPU,
    TESTS,
    fake_only,
    needs_debian_programs,
    python,
    real_only,
    run,
    selftest,
)

pytestmark = pytest.mark.usefixtures("many_calls")
CLIENTS = TESTS / "clients"
VENDORS = {"cuda": {}, "hip": {"gpu": "hip", "OFFBLAS_BACKEND": "hip"}}
SHARED = "getrf getrs gesv getri potrf potrs posv potri trtrs trtri geqrf gesdd gesvd gels"
REAL = f"{SHARED} orgqr ormqr syev syevd syevr sygvd"
COMPLEX = f"{SHARED} ungqr unmqr heev heevd heevr hegvd"
REFERENCE = f"{DEBIAN}/lapack:{DEBIAN}/blas"


@pytest.mark.parametrize(
    ("vendor", "n"),
    [("cuda", 9), ("cuda", 300 if REAL_GPU else 70), ("hip", 300 if REAL_GPU else 40)],
)
def test_every_routine(vendor, n):
    outcome = run(sys.executable, CLIENTS / "solvers.py", n, **VENDORS[vendor])
    for letter in "sdcz":
        names = (REAL if letter in "sd" else COMPLEX).split()
        for name in names:
            figures = outcome.report["routines"][letter + name]
            assert figures["gpu_calls"] > 0 == figures["cpu_calls"], (name, figures["cpu_reasons"])
    assert outcome.report["gpu_problem"] == ""


@pytest.mark.parametrize(
    ("vendor", "n"),
    [("cuda", 9), ("cuda", 300 if REAL_GPU else 70), ("hip", 150 if REAL_GPU else 12)],
)
def test_ranks_pivots_and_factors_are_the_cpus(tmp_path, vendor, n):
    script = [sys.executable, CLIENTS / "parity.py", n]
    run(*script, tmp_path / "cpu", preload=False)
    routines = run(*script, tmp_path / "gpu", **VENDORS[vendor]).report["routines"]
    with np.load(tmp_path / "cpu.npz") as theirs, np.load(tmp_path / "gpu.npz") as ours:
        for name, expected in theirs.items():
            tolerance = 100 * n * np.finfo(name[0]).eps * (expected.dtype.kind != "i")
            size = np.nanmax(np.abs(expected), initial=0)
            np.testing.assert_allclose(ours[name], expected, 0, tolerance * size, err_msg=name)
    shared = "gels gelsd gelss gelsy geqp3 geqrt gemqrt sytrf sytrs sysv sycon gecon pocon trcon"
    for letter in "sdcz":
        own = (
            "syevr syevx sygv sygvx"
            if letter in "sd"
            else "heevr heevx hegv hegvx hetrf hesv hecon"
        )
        for name in f"{shared} {own} {'geev geevx' * (vendor == 'cuda')}".split():
            figures = routines[letter + name]
            assert figures["gpu_calls"] > 0 == figures["cpu_calls"], (name, figures["cpu_reasons"])


def test_one_matrix_gives_its_eigenvalues_in_one_order():
    script = """
import numpy as np, scipy.linalg as sl
a = np.random.rand(40, 40)
assert (sl.eig(a, left=True)[0] == sl.eig(a)[0]).all() and sl.eigvals(a + 1).any()"""
    figures = python(script).report["routines"]["dgeev"]
    assert figures["gpu_calls"] == 1
    assert figures["cpu_reasons"] == {
        "options that the GPU lacks": 1,
        "same input as on the CPU": 1,
    }


def test_rs_models_have_rs_own_ranks_and_pivots(tmp_path):
    if not shutil.which("Rscript"):
        pytest.skip("needs R")
    script = ["Rscript", CLIENTS / "models.R", 1000 if REAL_GPU else 80, tmp_path / "saved"]
    run(*script, preload=False)
    routines = run(*script).report["routines"]
    for name in "dqrls", "dqrdc2", "dgeqp3", "dgecon", "dgeev", "dgesdd":
        assert routines[name]["gpu_calls"] > 0 == routines[name]["cpu_calls"], name


def test_hard_matrices_come_out_as_on_the_cpu():
    script = [sys.executable, CLIENTS / "hard_matrices.py"]
    outcome = run(*script)
    assert outcome.stdout.splitlines() == run(*script, preload=False).stdout.splitlines()
    assert outcome.offloaded("dgesdd") == 9
    reasons = outcome.report["cpu_reasons"]
    assert min(reasons["singular or indefinite"], reasons["Inf, NaN or extreme scale"]) > 5


@pytest.mark.parametrize("vendor", VENDORS)
def test_seeded_hard_cases(vendor):
    cases = (
        (0, 120, 30, 600) if REAL_GPU else (0, 80, 8, 70) if vendor == "cuda" else (80, 40, 8, 40)
    )
    outcome = run(sys.executable, CLIENTS / "hard_cases.py", *cases, **VENDORS[vendor])
    for name, figures in outcome.report["routines"].items():
        assert "failed its check" not in figures["cpu_reasons"] or "geev" in name, name
        if name[1:] in ("syevd", "syevr", "heevd", "heevr", "gesdd", "gesvd", "geqrf", "geqp3"):
            assert figures["gpu_calls"] > 0 == figures["cpu_calls"], name
        if name[1:] in ("getrf", "potrf", "gelsd", "gelsy", "sysv", "hesv", "gecon"):
            assert figures["gpu_calls"] > 0, name


@pytest.mark.parametrize(("dtype", "routine"), [("f", "sgesdd"), ("F", "cgesdd")])
def test_an_ill_conditioned_svd_in_single_precision(dtype, routine):
    script = f"""
import numpy as np, scipy.linalg as sl
random, values = np.random.default_rng(1), np.logspace(0, -6.5, 90)
u, v = (sl.qr(random.normal(size=(m, 90)), mode='economic')[0] for m in (130, 90))
a = (u * values @ v.T * {"1j" if dtype == "F" else 1}).astype('{dtype}')
for matrix, full in (a, False), (a.T, True):
    u, s, vt = sl.svd(matrix, full_matrices=full)
    assert np.abs(s - values).max() < 2e-7 and np.abs(u * s @ vt[:90] - matrix).max() < 1e-6
assert np.abs(sl.svdvals(a) - values).max() < 2e-7
a[:, 7] = 0
assert sl.svdvals(a)[-1] < 2e-7"""
    figures = python(script).report["routines"][routine]
    assert (figures["gpu_calls"], figures["cpu_reasons"]) == (4, {})


def test_r():
    needs_debian_programs()
    outcome = run("Rscript", CLIENTS / "solvers.R")
    assert all(
        outcome.offloaded("d" + name) for name in ("gesv", "potrf", "potri", "syevr", "gesdd")
    )


def test_octave():
    needs_debian_programs()
    outcome = run("octave-cli", "--no-init-file", CLIENTS / "solvers.m")
    names = ("getrf", "getrs", "getri", "potrf", "potrs", "syev", "gesvd")
    names += ("gecon", "pocon", "gelsd", "geevx", "sygv", "geqp3")
    assert all(outcome.offloaded("d" + name) for name in names)


def test_a_problem_past_the_cap_still_offloads_its_inner_calls():
    script = f"""
import ctypes, numpy as np
a = np.random.rand(500, 500) + 500 * np.eye(500)
factors, n, info = a.copy('F'), ctypes.byref(ctypes.c_int(500)), ctypes.c_int(9)
lapack = ctypes.CDLL('{DEBIAN}/lapack/liblapack.so.3')
lapack.dgetrf_(n, n, factors.ctypes, n, np.zeros(500, 'i').ctypes, ctypes.byref(info))
assert info.value == 0
assert np.allclose((np.tril(factors, -1) + np.eye(500)) @ np.triu(factors), a)"""
    outcome = python(script, OFFBLAS_DEVICE_MEMORY="1M")
    assert outcome.report["routines"]["dgetrf"]["cpu_reasons"] == {"no memory": 1}
    assert outcome.offloaded("dtrsm") > 0


@fake_only
def test_without_the_solver_library_lapack_stays_on_the_cpu():
    script = "import numpy as np; assert np.linalg.inv(np.eye(9) * 2)[3, 3] == 0.5"
    outcome = python(script, OFFBLAS_KERNELS="builtin")
    assert outcome.report["cpu_reasons"] == {"no solver library": 1}


@real_only
@pytest.mark.parametrize(("case", "routine"), [("eigh", "dsyevd"), ("svd", "dgesdd")])
def test_just_under_the_size_limit(case, routine):
    assert run(sys.executable, CLIENTS / "largest.py", case).offloaded(routine) == 1


def test_a_very_tall_qr():
    script = """
import numpy as np
a = np.random.rand(200000, 3)
assert np.allclose(np.einsum('ik,kj', *np.linalg.qr(a)), a)"""
    assert python(script).offloaded("dgeqrf") == 1


def netlib_cases(letter, suite, paths, sizes):
    """The tester's own input, with its last block size: the GPU's routines use none. The fake takes
    only so many of its sizes."""
    lines = (DEBIAN / "lapack" / suite.replace("?", letter)).read_text().splitlines()
    for i, line in enumerate(lines):
        if "Values of NB" in line and "NBMIN" not in line:
            lines[i - 1] = "1"
        if re.search("Values of (NB|NX|NRHS .blocksize|NRHS$)", line):
            lines[i] = line.split("Values")[0].split()[-1]
        if not REAL_GPU and re.search("Number of (values of [MN]$|matrix dim)", line):
            lines[i] = str(sizes)
    if paths:
        lines = [x for x in lines if not re.match(rf"[SDCZ](?!{paths})\w\w\b", x)]
    return "\n".join(lines) + "\n"


def failures(text):
    counts = re.findall(r"(\w+)(?: drivers)?: +(\d+) out of", text)
    errors = re.findall(r"(\w+) (?:routines|drivers) failed the tests of the error exits", text)
    return {name: int(count) for name, count in counts} | dict.fromkeys(errors, 1)


# The fake takes only some precisions of each suite.
NETLIB_SUITES = [
    ("cuda", "?test.in", "GE|PO|TR|QR", 5, "getrf", "dc"),
    ("cuda", "?test.in", "SY|HE|QP|QT|QX", 5, "sytrf", "sz"),
    ("cuda", "?test.in", "LS", 4, "gelsd", "dc"),
    ("cuda", "sep.in", None, 5, "??evx", "sz"),
    ("cuda", "?sg.in", None, 4, "??gvx", "c"),
    ("cuda", "svd.in", None, 9, "gesdd", "sz"),
    ("cuda", "?ed.in", None, 6, None, "d"),  # which asks for left eigenvectors, so none is taken
    ("hip", "?test.in", "GE|PO|TR|QR|SY|HE|QP", 4, "getrf", "s"),
    ("hip", "sep.in", None, 4, "??evd", "d"),
]


@pytest.mark.parametrize(
    ("vendor", "suite", "paths", "sizes", "routine", "letter"),
    [(*row, letter) for *row, some in NETLIB_SUITES for letter in ("sdcz" if REAL_GPU else some)],
)
def test_netlib(vendor, suite, paths, sizes, routine, letter):
    program = "xlintst" if paths else "xeigtst"
    # The testers keep their matrices on the stack.
    command = ["prlimit", "--stack=unlimited", DEBIAN / "lapack" / (program + letter)]
    cases = netlib_cases(letter, suite, paths, sizes)
    options = {"stdin": cases, "LD_LIBRARY_PATH": REFERENCE}
    before = run(*command, preload=False, **options)
    after = run(*command, **options, **VENDORS[vendor])
    assert "End of tests" in after.stdout
    known = failures(before.stdout)
    assert all(count <= known.get(name, 0) for name, count in failures(after.stdout).items()), (
        after.stdout
    )
    assert after.stdout.count("passed the threshold") >= before.stdout.count("passed the threshold")
    name = letter + (routine or "gemm").replace("??", "sy" if letter in "sd" else "he")
    assert after.offloaded(name) > 10


@pytest.mark.parametrize("package", ["numpy.linalg", "scipy.linalg"])
def test_the_packages_own_suite(package):
    parts = {
        "numpy.linalg": "not (TestCond or TestPinv or reduced_rank)",
        "scipy.linalg": "(test_basic or test_decomp.py or tgsyl) and not (exact and 200)",
    }
    quick = [] if REAL_GPU else ["-k", parts[package]]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=no",
        "-p",
        "no:cacheprovider",
        "-m",
        "not slow",
    ]
    command += ["--pyargs", package, *quick]

    def failed(outcome):
        assert " passed" in outcome.stdout
        return set(re.findall(r"^(?:FAILED|ERROR) (\S+)", outcome.stdout, re.MULTILINE))

    outcome = run(*command, check=False)
    assert outcome.offloaded("dgesdd") > 100
    assert not failed(outcome) or failed(outcome) <= failed(
        run(*command, check=False, preload=False)
    )


def test_the_selftests_hard_matrices():
    outcome = selftest("--count", 1, "--hard", 24, "--largest", 600 if REAL_GPU else 40)
    assert "24 of 24 hard matrices passed" in outcome.stdout
    assert outcome.offloaded("sgesvd") == outcome.offloaded("zheev") == 6
