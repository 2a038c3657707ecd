"""Programs that link OffBLAS: in any order, beside any library, and beside other copies of it."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, COMMAND, DEBIAN, LIBRARY, LINK, NETLIB, TESTS, compile_to, fake_only, run

pytestmark = fake_only
LAPACK = DEBIAN / "lapack/liblapack.so.3"
WIDE = ["-fdefault-integer-8"]
PIVOTS = """
integer :: pivots(4) = -7, info = -7, i
double precision :: a(4, 4) = 0, c(4, 4)
forall (i = 1:4) a(i, 5 - i) = 2
call dgemm('N', 'N', 4, 4, 4, 1d0, a, 4, a, 4, 0d0, c, 4)
call dgetrf(4, 4, a, 4, pivots, info)
if (any(pivots /= [4, 3, 3, 4]) .or. info /= 0 .or. c(2, 2) /= 4) error stop
end
"""
FUNCTIONS = """
complex(8) :: x(2) = [(1, 0), (0, 2)], y(2) = [(3, 0), (4, 1)]
complex(8), external :: zdotc
complex, external :: cdotu
real, external :: sasum
if (zdotc(2, x, 1, y, 1) /= (5, -8) .or. sasum(2, [1., -2.], 1) /= 3) error stop
if (cdotu(2, cmplx(x), 1, cmplx(y), 1) /= (1, 8)) error stop
end
"""


def fortran(folder, text, *arguments, name="a"):
    (folder / "a.f90").write_text(text)
    return compile_to(folder / name, "gfortran", "a.f90", "-Wl,--as-needed", *arguments)


def needed(program):
    return subprocess.check_output(["readelf", "-d", program], text=True)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    return [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-loffblas"]


@pytest.mark.parametrize("first", ["ours", "theirs"])
@pytest.mark.parametrize(
    ("flags", "libraries"),
    [
        ([], []),
        ([], [DEBIAN / "libopenblas.so.0"]),
        (WIDE, [DEBIAN / "libopenblas64.so.0"]),
        ([], [LAPACK, NETLIB]),
    ],
)
def test_both_libraries_stay_in_any_order(tmp_path, installed, first, flags, libraries):
    order = [*installed, *libraries] if first == "ours" else [*libraries, *installed]
    program = fortran(tmp_path, PIVOTS, *flags, *order)
    assert all(library.name in needed(program) for library in libraries)
    assert run(program, preload=False).report["gpu_calls"] == 2


@pytest.mark.arm
def test_a_shared_library_that_links_us_can_itself_be_linked(tmp_path, installed):
    library = fortran(
        tmp_path, "subroutine work" + PIVOTS, "-shared", "-fPIC", *installed, name="libwork.so"
    )
    program = fortran(tmp_path, "call work\nend\n", library)
    assert run(program, preload=False).report["gpu_calls"] == 2


@pytest.mark.parametrize("has_own_blas", [False, True])
def test_a_routine_that_one_library_lacks_is_sought_in_the_next(tmp_path, has_own_blas):
    (tmp_path / "libopenblas.so.0").touch()  # which hides this machine's
    program = fortran(tmp_path, PIVOTS, *LINK, *["-Wl,--no-as-needed", NETLIB] * has_own_blas)
    path = f"{tmp_path}:{NETLIB.parent}:{LAPACK.parent}"
    assert run(program, preload=False, LD_LIBRARY_PATH=path).report["gpu_calls"] == 2


@pytest.mark.parametrize("preload", [False, True])
@pytest.mark.parametrize("has_openblas", [False, True])
def test_standing_in_for_the_systems_blas(tmp_path, preload, has_openblas):
    program = fortran(tmp_path, PIVOTS, LAPACK, NETLIB)
    (tmp_path / "libblas.so.3").symlink_to(LIBRARY)
    if not has_openblas:
        (tmp_path / "libopenblas.so.0").touch()
    outcome = run(program, preload=preload, LD_LIBRARY_PATH=f"{tmp_path}:{LAPACK.parent}")
    assert outcome.report["gpu_calls"] == 2


@pytest.mark.arm
def test_functions_return_in_gfortrans_way_over_an_f2c_library(tmp_path):
    library = compile_to(
        tmp_path / "p", "gcc", "-shared", "-fPIC", "-DF2C", TESTS / "binding/provider.c"
    )
    run(fortran(tmp_path, FUNCTIONS, *LINK), preload=False, OFFBLAS_CPU_BLAS=library)


@pytest.mark.skipif("TEST_CONDA" not in os.environ, reason="needs conda-forge's MKL")
def test_functions_return_in_gfortrans_way_over_mkl(tmp_path):
    mkl = f"{os.environ['TEST_CONDA']}/mkl/lib/libmkl_rt.so"
    assert (
        run(fortran(tmp_path, FUNCTIONS, *LINK), preload=False, OFFBLAS_CPU_BLAS=mkl).stderr == ""
    )


def test_a_library_whose_own_functions_have_blas_names_is_left_alone(tmp_path):
    library = compile_to(tmp_path / "p", "gcc", "-shared", "-fPIC", TESTS / "binding/own_names.c")
    outcome = run(sys.executable, "-c", f"import ctypes; print(ctypes.CDLL('{library}').run())")
    assert (outcome.stdout, outcome.report["routines"]) == ("15\n", {})


def test_preloading_beside_the_64_bit_library(tmp_path):
    program = fortran(tmp_path, PIVOTS, *WIDE, *LINK[:-1], "-loffblas64")
    assert run(program).report["gpu_calls"] == 2
    assert run(program, OFFBLAS_REPORT=1).stderr.count("offblas:") == 1


@pytest.mark.parametrize(
    "libraries", [["-loffblas64"], ["-loffblas", DEBIAN / "libopenblas64.so.0"]]
)
def test_preloading_beside_a_module_that_links_us_with_64_bit_integers(tmp_path, libraries):
    flags = ["-shared", "-fPIC", *WIDE, "-Wl,--no-as-needed", *LINK[:-1], *libraries]
    module = fortran(tmp_path, "subroutine work" + PIVOTS, *flags)
    outcome = run(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{module}').work_()")
    assert outcome.report["gpu_calls"] == 2


def test_three_installations_at_once(tmp_path):
    commands = [COMMAND, "run"]
    for name in "one", "two":
        (tmp_path / name).mkdir()
        shutil.copy(BUILD / "liboffblas.so.0", tmp_path / name)
        commands += [shutil.copy(COMMAND, tmp_path / name), "run"]
    outcome = run(*commands, sys.executable, TESTS / "clients/products.py", preload=False)
    assert outcome.offloaded("dtrsm") == 1
